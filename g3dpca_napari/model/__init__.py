"""A basis with its preparation: fitting, applying, and the model file."""
