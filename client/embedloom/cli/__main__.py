"""`python -m embedloom.cli` is the `embedloom` command."""

from embedloom.cli.main import main

main()
