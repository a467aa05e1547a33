import os

# By default torch's idle threads spin. Beside other busy processes, that slows training and the map many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
