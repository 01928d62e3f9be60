"""One module for each report format. A new format also needs an entry in `labkit.reports.registry.REPORT_FORMATS`."""
