"""Arrays in, named numbers out. Nothing here knows about files.

The planner imports every family for its settings, so modules here use `import scipy` and
`import skimage`, which load their submodules on first use.
"""
