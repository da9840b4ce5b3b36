"""Finding a table's time, and laying its rows on a grid."""
