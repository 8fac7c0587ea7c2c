--TEST--
Tensors from and to packed strings
--FILE--
<?php
use TensorFlow\{Tensor};

require __DIR__ . '/support.inc';

foreach ([1 => 'f', 2 => 'd', 3 => 'l', 4 => 'C', 5 => 's', 6 => 'c', 9 => 'q', 17 => 'S'] as $dtype => $letter) {
    $bytes = pack("$letter*", 1, 2, 3, 100);
    $values = [[1, 2], [3, 100]];
    echo (int) (Tensor::fromBytes($bytes, $dtype, [2, 2])->toArray() == $values);
    echo (int) (Tensor::fromArray($values, $dtype)->toBytes() === $bytes);
}
echo "\n";
fails(fn () => Tensor::fromBytes('12345', TensorFlow\DTYPE_FLOAT, [1]));
fails(fn () => Tensor::fromBytes('1234', TensorFlow\DTYPE_FLOAT, [2]));
fails(fn () => Tensor::fromBytes("\2", TensorFlow\DTYPE_BOOL, []));
fails(fn () => Tensor::fromBytes('', TensorFlow\DTYPE_STRING, []));
fails(fn () => Tensor::fromArray('text', TensorFlow\DTYPE_STRING)->toBytes());
?>
--EXPECTF--
1111111111111111
InvalidArgumentException 0: 5 bytes are no float32 tensor of the shape 1
InvalidArgumentException 0: 4 bytes are no float32 tensor of the shape 2
InvalidArgumentException 0: each byte of a bool tensor must be 0 or 1
InvalidArgumentException 0: a tensor of string has no packed form
InvalidArgumentException 0: a tensor of string has no packed form
