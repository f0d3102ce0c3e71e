weft_add_device_test(rows_test rows_test.cu)
