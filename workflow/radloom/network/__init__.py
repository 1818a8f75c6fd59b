"""A frozen vision network from Hugging Face. Only running.py needs PyTorch to be loaded."""
