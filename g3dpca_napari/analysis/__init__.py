"""What a cohort says: its modes of variation, the effect of a column, and predictions."""
