"""Link selection, CSI preprocessing and framing: from packets to per-frame features."""
