import os

# Idle BLAS threads spin, on the cores that other tests need. NumPy reads this when it is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
