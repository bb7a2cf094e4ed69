"""The editor in Chromium. A package, so that its tests share a browser and it closes before any others run."""
