"""The run directory: its header, its records, and the model types that planning and reporting share."""
