"""`python -m unspoken` is the `unspoken` command."""

from unspoken.cli import main

main()
