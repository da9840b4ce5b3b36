"""`python -m kerasimpute_cli`, for when the script is not on the path."""

from kerasimpute_cli.main import main

main(prog_name="kerasimpute")
