"""The paper's experiment on a cohort, and the page that reports it with any findings."""
