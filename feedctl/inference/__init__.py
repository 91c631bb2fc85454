"""ONNX sessions, model cards, and the only copy of each model's preprocessing."""
