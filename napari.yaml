name: g3dpca-napari
display_name: Generalized 3D-PCA
visibility: public
categories: [Dataset, Image Processing, IO, Transformations, Visualization]
contributions:
  commands:
    - id: g3dpca-napari.dock
      title: Open G3D-PCA
      python_name: g3dpca_napari.gui.dock:Dock
    - id: g3dpca-napari.synthetic
      title: Open 18 synthetic heads
      python_name: g3dpca_napari.gui.contributions:open_synthetic_heads
    - id: g3dpca-napari.brains
      title: Download and open 18 public brains
      python_name: g3dpca_napari.gui.contributions:open_public_brains
    - id: g3dpca-napari.read_scan
      title: Open a medical scan
      python_name: g3dpca_napari.gui.contributions:scan_reader
    - id: g3dpca-napari.read_model
      title: Open a G3D-PCA model or saved work
      python_name: g3dpca_napari.gui.contributions:model_reader
    - id: g3dpca-napari.write_nifti
      title: Save a volume as NIfTI
      python_name: g3dpca_napari.gui.contributions:write_nifti
  widgets:
    - command: g3dpca-napari.dock
      display_name: G3D-PCA
  sample_data:
    - command: g3dpca-napari.synthetic
      key: synthetic-heads
      display_name: 18 synthetic heads
    - command: g3dpca-napari.brains
      key: public-brains
      display_name: 18 real brains (56 MB download)
  readers:
    # napari asks the user to choose wherever two readers list a pattern, before it asks either.
    # So folders, TIFF and .npy are left to its own.
    - command: g3dpca-napari.read_scan
      filename_patterns:
        ["*.nii", "*.nii.gz", "*.hdr", "*.img", "*.hdr.gz", "*.img.gz", "*.mgz", "*.mgh", "*.mnc",
         "*.mnc.gz", "*.head", "*.brik", "*.brik.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.dcm",
         "*.ima", "*.par", "*.rec"]
    - command: g3dpca-napari.read_model
      filename_patterns: ["*.g3dpca", "*.g3dwork"]
  writers:
    - command: g3dpca-napari.write_nifti
      display_name: NIfTI
      layer_types: [image]
      filename_extensions: [".nii.gz", ".nii"]
