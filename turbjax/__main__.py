"""`python -m turbjax`."""

from turbjax.cli import main

main()
