"""Making the neural encoder. Only this package needs PyTorch."""
