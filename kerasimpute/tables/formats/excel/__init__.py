"""Excel workbooks: cells are patched into one sheet's XML, and the other parts are copied."""
