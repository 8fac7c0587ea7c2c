--TEST--
Status and Buffer give back what was put in
--FILE--
<?php
use TensorFlow\{Buffer, Status};

require __DIR__ . '/support.inc';

$status = new Status();
show([$status->getCode(), $status->getMessage()]);
foreach ([[10, "with\0a NUL"], [20], [-1, 'odd']] as $arguments) {
    $status->setCode(...$arguments);
    show([$status->getCode(), $status->getMessage()]);
}
show([(string) new Buffer(), (string) new Buffer(null), (string) new Buffer(''), (string) new Buffer("a\0b")]);
?>
--EXPECTF--
[0,""]
[10,"with\u0000a NUL"]
[20,""]
[-1,"odd"]
["","","","a\u0000b"]
