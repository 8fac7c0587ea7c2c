--TEST--
Constants, the version and phpinfo
--FILE--
<?php
require __DIR__ . '/support.inc';

$extension = new ReflectionExtension('tensorflow');
foreach ($extension->getConstants() as $name => $value) echo substr($name, strlen('TensorFlow\\')), "=$value ";
echo "\n";
foreach ((new ReflectionClass(TensorFlow\Status::class))->getConstants() as $name => $value) echo "$name=$value ";
$extension->info();
?>
--EXPECTF--
VERSION=2.%d.%d-nnferry-%d.%d.%d DTYPE_FLOAT=1 DTYPE_DOUBLE=2 DTYPE_INT32=3 DTYPE_UINT8=4 DTYPE_INT16=5 DTYPE_INT8=6 DTYPE_STRING=7 DTYPE_COMPLEX64=8 DTYPE_COMPLEX=8 DTYPE_INT64=9 DTYPE_BOOL=10 DTYPE_QINT8=11 DTYPE_QUINT8=12 DTYPE_QINT32=13 DTYPE_BFLOAT16=14 DTYPE_QINT16=15 DTYPE_QUINT16=16 DTYPE_UINT16=17 DTYPE_COMPLEX128=18 DTYPE_HALF=19 DTYPE_RESOURCE=20%w
CODE_OK=0 CODE_CANCELLED=1 CODE_UNKNOWN=2 CODE_INVALID_ARGUMENT=3 CODE_DEADLINE_EXCEEDED=4 CODE_NOT_FOUND=5 CODE_ALREADY_EXISTS=6 CODE_PERMISSION_DENIED=7 CODE_RESOURCE_EXHAUSTED=8 CODE_FAILED_PRECONDITION=9 CODE_ABORTED=10 CODE_OUT_OF_RANGE=11 CODE_UNIMPLEMENTED=12 CODE_INTERNAL=13 CODE_UNAVAILABLE=14 CODE_DATA_LOSS=15 CODE_UNAUTHENTICATED=16%w
tensorflow

TensorFlow Support => enabled
TensorFlow Module Version => %d.%d.%d
TensorFlow Library => 2.%s
Instruction Set => %s

Directive => Local Value => Master Value
tensorflow.cache_limit => 256M => 256M
