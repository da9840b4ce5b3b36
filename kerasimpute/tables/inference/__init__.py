"""Works out a table's names, cells and time."""
