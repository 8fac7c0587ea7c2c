# `make install` installs all that lies in modules/.
$(builddir)/tensorflow.la: modules/libtensorflow.so.2

# Installing takes the build folder's path out of the libraries.
modules/libtensorflow.so.2:
	$(NNFERRY_COMPILE)
	DESTDIR= $(CMAKE) --install $(PHP_NNFERRY) --component tensorflow_c --prefix nnferry/installed
	mkdir -p modules
	cp -L $$(find nnferry/installed -name libnnferry.so.0 -o -name libnnferry_grpc.so -o -name libtensorflow.so.2) modules
