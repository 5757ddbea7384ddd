"""`python -m app.cli` is the `embedloom` command."""

from app.cli.main import main

main()
