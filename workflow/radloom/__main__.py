"""`python -m radloom`."""

from radloom.cli import main

main()
