weft_add_device_test(atoms_test copy_test.cu mma_test.cu)
