import gc
import os

# Idle torch and NumPy threads busy-wait by default, which slows training and tracking severalfold under CPU contention.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

gc.set_threshold(10_000)  # The default threshold slows uploads, and the import of Django and torch.
