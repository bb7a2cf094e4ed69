"""The networks that recipes share."""
