"""All that needs PyTorch. Nothing imports it until a model is analysed or compiled."""
