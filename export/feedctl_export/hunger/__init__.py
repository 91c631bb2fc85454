"""DeformAtt-ViT: how tightly the fish gather, from one frame."""
