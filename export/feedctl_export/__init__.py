"""Trains feedctl's models and converts them to int8 ONNX. Needs the extra [train]."""
