"""What the commands do: start Snakemake, follow it, and print."""
