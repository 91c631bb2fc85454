"""What the hunger and audiovisual models share: attention blocks, datasets, augmentations and reports."""
