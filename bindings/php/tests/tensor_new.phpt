--TEST--
A new tensor has its type and shape, and is zero-filled
--INI--
memory_limit=128M
--FILE--
<?php
use TensorFlow\{Tensor};

require __DIR__ . '/support.inc';

for ($dtype = 1; $dtype <= 20; $dtype++) {
    foreach ([[2, 3], [], null] as $dims) {
        $tensor = new Tensor($dtype, $dims);
        if ($tensor->getDtype() !== $dtype || $tensor->getShape() !== ($dims ?? [])) echo "wrong: $dtype\n";
    }
    if ($dtype === 7 || $dtype === 20) continue;
    Tensor::fromBytes(str_repeat("\xff", 96), TensorFlow\DTYPE_UINT8, [96]);  // leaves used memory behind
    $bytes = (new Tensor($dtype, [2, 3]))->toBytes();
    echo strlen($bytes) / 6, trim($bytes, "\0") === '' ? ' ' : ' not zero ';
}
echo "\n";
show(new Tensor(TensorFlow\DTYPE_STRING, [2]));
show(new Tensor(TensorFlow\DTYPE_INT32, [2, 0]));
show(new Tensor(TensorFlow\DTYPE_INT32, [2, 2], [1, 2, 3, 4]));
show(new Tensor(TensorFlow\DTYPE_INT32, data: [[1], [2]]));
fails(fn () => new Tensor(3, [2, 3], [[1, 2], [3, 4], [5, 6]]));
fails(fn () => new Tensor(0));
fails(fn () => new Tensor(21));
fails(fn () => new Tensor(1, [2, '3']));
fails(fn () => new Tensor(1, [-1]));
fails(fn () => new Tensor(1, [1 << 30]));
fails(fn () => new Tensor(1, [PHP_INT_MAX, PHP_INT_MAX]));
fails(fn () => (new Tensor(1, [1 << 40, 0]))->toArray());
fails(fn () => (new Tensor(TensorFlow\DTYPE_UINT8, [5000, 5000]))->toArray());
fails(fn () => (new Tensor(TensorFlow\DTYPE_UINT8, [128 << 20]))->toBytes());
fails(fn () => (new Tensor(20))->toArray());
?>
--EXPECTF--
4 8 4 1 2 1 8 8 1 1 1 4 2 2 2 2 16 2%w
["",""]
[[],[]]
[[1,2],[3,4]]
[[1],[2]]
InvalidArgumentException 0: data has the shape 3x2, but dims is 2x3
InvalidArgumentException 0: dtype must be from 1 to 20
InvalidArgumentException 0: dtype must be from 1 to 20
InvalidArgumentException 0: dims must be array of integer
InvalidArgumentException 0: dims must not be negative
TensorFlow\Exception 8: a tensor of the shape 1073741824 is larger than memory_limit
TensorFlow\Exception 3: %s
TensorFlow\Exception 8: no PHP array has the shape 1099511627776x0; use toBytes()
TensorFlow\Exception 8: a copy of the tensor does not fit in memory_limit
TensorFlow\Exception 8: a copy of the tensor does not fit in memory_limit
TensorFlow\Exception 3: a tensor of resource has no values
