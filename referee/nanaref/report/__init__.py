"""Terminal tables, exports and the HTML site."""
