sources += files('image.c', 'executor.c', 'driver.c', 'gpu_device.c', 'gpu_download.c', 'gpu_memory.c', 'gpu_queue.c')
