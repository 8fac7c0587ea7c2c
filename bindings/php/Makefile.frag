# `make install` installs all that lies in modules/.
all build-modules: nnferry-libraries

.PHONY: nnferry-libraries
nnferry-libraries:
	mkdir -p modules
	cp -L $(NNFERRY_LIBRARIES)/libtensorflow.so.2 $(NNFERRY_LIBRARIES)/libnnferry.so.0 \
	  $(wildcard $(NNFERRY_LIBRARIES)/libnnferry_grpc.so) modules
