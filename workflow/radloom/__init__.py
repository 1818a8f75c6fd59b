"""radloom"""
