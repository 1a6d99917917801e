"""From files to a cohort on one grid."""
