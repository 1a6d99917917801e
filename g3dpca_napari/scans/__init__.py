"""From files to a cohort on one grid. `prepare.pipeline` shows the whole way on one page.

Other packages import only the names of `__init__.pyi`, which load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
