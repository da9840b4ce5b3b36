"""Keeps the relations between columns in fills, intervals and draws. No reading is ever moved.

`constraints` states a window's relations as constraints on its gaps, `projection` moves fills onto
them, `balances` holds those that fix a sum, and `registers` ties a register to its amounts.
`counter_sums` keeps the counters in a sum from falling.
"""
