"""Everything that is stored on the disk, written so that it survives a power cut."""
