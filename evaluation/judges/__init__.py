"""The networks that measure: pretrained ones, and those that the pipeline trains."""
