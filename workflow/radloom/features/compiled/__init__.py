"""Loops over voxels, compiled by Numba on first use and then cached.

Importing Numba takes a tenth of a second, so families import these modules only when they compute.
"""
