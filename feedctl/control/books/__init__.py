"""The farm's books of treatments, medicine and feed."""
