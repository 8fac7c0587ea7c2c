/* This is a generated file, edit the .stub.php file instead.
 * Stub hash: d060c2ba930c051a8dfd5dd2bf151d0b7a12af1c */

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_Status___construct, 0, 0, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Status___destruct arginfo_class_TensorFlow_Status___construct

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Status_setCode, 0, 1, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, code, IS_LONG, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, message, IS_STRING, 0, "\"\"")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Status_getCode, 0, 0, IS_LONG, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Status_getMessage, 0, 0, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_Buffer___construct, 0, 0, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, buffer, IS_STRING, 1, "null")
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Buffer___destruct arginfo_class_TensorFlow_Status___construct

#define arginfo_class_TensorFlow_Buffer___toString arginfo_class_TensorFlow_Status_getMessage

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_Tensor___construct, 0, 0, 1)
	ZEND_ARG_TYPE_INFO(0, dtype, IS_LONG, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, dims, IS_ARRAY, 1, "null")
	ZEND_ARG_TYPE_MASK(0, data, MAY_BE_ARRAY|MAY_BE_STRING|MAY_BE_LONG|MAY_BE_DOUBLE|MAY_BE_BOOL|MAY_BE_NULL, "null")
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Tensor___destruct arginfo_class_TensorFlow_Status___construct

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Tensor_fromArray, 0, 1, TensorFlow\\Tensor, 0)
	ZEND_ARG_TYPE_MASK(0, values, MAY_BE_ARRAY|MAY_BE_STRING|MAY_BE_LONG|MAY_BE_DOUBLE|MAY_BE_BOOL, NULL)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, dtype, IS_LONG, 0, "TensorFlow\\DTYPE_FLOAT")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Tensor_fromBytes, 0, 3, TensorFlow\\Tensor, 0)
	ZEND_ARG_TYPE_INFO(0, bytes, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, dtype, IS_LONG, 0)
	ZEND_ARG_TYPE_INFO(0, dims, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Tensor_getDtype arginfo_class_TensorFlow_Status_getCode

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Tensor_getShape, 0, 0, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_MASK_EX(arginfo_class_TensorFlow_Tensor_toArray, 0, 0, MAY_BE_ARRAY|MAY_BE_STRING|MAY_BE_LONG|MAY_BE_DOUBLE|MAY_BE_BOOL)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Tensor_toBytes arginfo_class_TensorFlow_Status_getMessage

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Tensor_dequantize, 0, 0, TensorFlow\\Tensor, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_SessionOptions___construct arginfo_class_TensorFlow_Status___construct

#define arginfo_class_TensorFlow_SessionOptions___destruct arginfo_class_TensorFlow_Status___construct

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_SessionOptions_setTarget, 0, 1, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, target, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_SessionOptions_setConfig, 0, 1, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, config, IS_STRING, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Graph___construct arginfo_class_TensorFlow_Status___construct

#define arginfo_class_TensorFlow_Graph___destruct arginfo_class_TensorFlow_Status___construct

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Graph_import, 0, 1, IS_VOID, 0)
	ZEND_ARG_OBJ_TYPE_MASK(0, graphDef, TensorFlow\\Buffer, MAY_BE_STRING, NULL)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, prefix, IS_STRING, 0, "\"\"")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Graph_export, 0, 0, TensorFlow\\Buffer, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Graph_getOperation, 0, 1, TensorFlow\\Operation, 1)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Graph_getOperations arginfo_class_TensorFlow_Tensor_getShape

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_OperationDescription___construct, 0, 0, 3)
	ZEND_ARG_OBJ_INFO(0, graph, TensorFlow\\Graph, 0)
	ZEND_ARG_TYPE_INFO(0, operationType, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, operationName, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setDevice, 0, 1, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, device, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_addInput, 0, 1, IS_VOID, 0)
	ZEND_ARG_OBJ_TYPE_MASK(0, input, TensorFlow\\Operation, MAY_BE_STRING, NULL)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_addInputList, 0, 1, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, inputs, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_addControlInput, 0, 1, IS_VOID, 0)
	ZEND_ARG_OBJ_TYPE_MASK(0, operation, TensorFlow\\Operation, MAY_BE_STRING, NULL)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrInt, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, value, IS_LONG, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrIntList, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, values, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrFloat, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, value, IS_DOUBLE, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_OperationDescription_setAttrFloatList arginfo_class_TensorFlow_OperationDescription_setAttrIntList

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrBool, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, value, _IS_BOOL, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_OperationDescription_setAttrBoolList arginfo_class_TensorFlow_OperationDescription_setAttrIntList

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrType, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, dtype, IS_LONG, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrTypeList, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, dtypes, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrString, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, value, IS_STRING, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_OperationDescription_setAttrStringList arginfo_class_TensorFlow_OperationDescription_setAttrIntList

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrShape, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, shape, IS_ARRAY, 1)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrShapeList, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, shapes, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrTensor, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_OBJ_INFO(0, value, TensorFlow\\Tensor, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_OperationDescription_setAttrTensorList arginfo_class_TensorFlow_OperationDescription_setAttrIntList

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_OperationDescription_setAttrFuncName, 0, 2, IS_VOID, 0)
	ZEND_ARG_TYPE_INFO(0, name, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO(0, function, IS_STRING, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_OperationDescription_setAttrValueProto arginfo_class_TensorFlow_OperationDescription_setAttrString

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_OperationDescription_finish, 0, 0, TensorFlow\\Operation, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Operation___construct arginfo_class_TensorFlow_Status___construct

#define arginfo_class_TensorFlow_Operation_getName arginfo_class_TensorFlow_Status_getMessage

#define arginfo_class_TensorFlow_Operation_getType arginfo_class_TensorFlow_Status_getMessage

#define arginfo_class_TensorFlow_Operation_getDevice arginfo_class_TensorFlow_Status_getMessage

#define arginfo_class_TensorFlow_Operation_getInputs arginfo_class_TensorFlow_Tensor_getShape

#define arginfo_class_TensorFlow_Operation_getOutputs arginfo_class_TensorFlow_Tensor_getShape

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Operation_getOutputDtype, 0, 0, IS_LONG, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, index, IS_LONG, 0, "0")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Operation_getOutputShape, 0, 0, IS_ARRAY, 1)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, index, IS_LONG, 0, "0")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_Session___construct, 0, 0, 1)
	ZEND_ARG_OBJ_INFO(0, graph, TensorFlow\\Graph, 0)
	ZEND_ARG_OBJ_INFO_WITH_DEFAULT_VALUE(0, options, TensorFlow\\SessionOptions, 1, "null")
	ZEND_ARG_OBJ_INFO_WITH_DEFAULT_VALUE(0, status, TensorFlow\\Status, 1, "null")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Session_fromSavedModel, 0, 1, TensorFlow\\Session, 0)
	ZEND_ARG_TYPE_INFO(0, folder, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, tags, IS_ARRAY, 0, "[\"serve\"]")
	ZEND_ARG_OBJ_INFO_WITH_DEFAULT_VALUE(0, options, TensorFlow\\SessionOptions, 1, "null")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(arginfo_class_TensorFlow_Session_getGraph, 0, 0, TensorFlow\\Graph, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Session_run, 0, 2, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO(0, feeds, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO(0, fetches, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, targets, IS_ARRAY, 0, "[]")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Session_close, 0, 0, IS_VOID, 0)
	ZEND_ARG_OBJ_INFO_WITH_DEFAULT_VALUE(0, status, TensorFlow\\Status, 1, "null")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_INFO_EX(arginfo_class_TensorFlow_Model___construct, 0, 0, 1)
	ZEND_ARG_TYPE_INFO(0, path, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, inputs, IS_ARRAY, 0, "[]")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, outputs, IS_ARRAY, 0, "[]")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, shapes, IS_ARRAY, 0, "[]")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, signature, IS_STRING, 0, "\"\"")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, threads, IS_LONG, 0, "1")
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Model_inputs arginfo_class_TensorFlow_Tensor_getShape

#define arginfo_class_TensorFlow_Model_outputs arginfo_class_TensorFlow_Tensor_getShape

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Model_run, 0, 1, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO(0, inputs, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Model_readInputs, 0, 1, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO(0, files, IS_ARRAY, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, range, IS_ARRAY, 1, "null")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, mean, IS_ARRAY, 0, "[]")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, std, IS_ARRAY, 0, "[]")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, sampleRate, IS_LONG, 0, "0")
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, layout, IS_STRING, 0, "\"\"")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Model_convert, 0, 1, IS_STRING, 1)
	ZEND_ARG_TYPE_INFO(0, path, IS_STRING, 0)
	ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, to, IS_STRING, 0, "\"\"")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(arginfo_class_TensorFlow_Model_reset, 0, 0, IS_VOID, 0)
ZEND_END_ARG_INFO()

#define arginfo_class_TensorFlow_Model_cacheStatus arginfo_class_TensorFlow_Tensor_getShape


ZEND_METHOD(TensorFlow_Status, __construct);
ZEND_METHOD(TensorFlow_Status, __destruct);
ZEND_METHOD(TensorFlow_Status, setCode);
ZEND_METHOD(TensorFlow_Status, getCode);
ZEND_METHOD(TensorFlow_Status, getMessage);
ZEND_METHOD(TensorFlow_Buffer, __construct);
ZEND_METHOD(TensorFlow_Buffer, __toString);
ZEND_METHOD(TensorFlow_Tensor, __construct);
ZEND_METHOD(TensorFlow_Tensor, fromArray);
ZEND_METHOD(TensorFlow_Tensor, fromBytes);
ZEND_METHOD(TensorFlow_Tensor, getDtype);
ZEND_METHOD(TensorFlow_Tensor, getShape);
ZEND_METHOD(TensorFlow_Tensor, toArray);
ZEND_METHOD(TensorFlow_Tensor, toBytes);
ZEND_METHOD(TensorFlow_Tensor, dequantize);
ZEND_METHOD(TensorFlow_SessionOptions, __construct);
ZEND_METHOD(TensorFlow_SessionOptions, setTarget);
ZEND_METHOD(TensorFlow_SessionOptions, setConfig);
ZEND_METHOD(TensorFlow_Graph, __construct);
ZEND_METHOD(TensorFlow_Graph, import);
ZEND_METHOD(TensorFlow_Graph, export);
ZEND_METHOD(TensorFlow_Graph, getOperation);
ZEND_METHOD(TensorFlow_Graph, getOperations);
ZEND_METHOD(TensorFlow_OperationDescription, __construct);
ZEND_METHOD(TensorFlow_OperationDescription, setDevice);
ZEND_METHOD(TensorFlow_OperationDescription, addInput);
ZEND_METHOD(TensorFlow_OperationDescription, addInputList);
ZEND_METHOD(TensorFlow_OperationDescription, addControlInput);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrInt);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrIntList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrFloat);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrFloatList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrBool);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrBoolList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrType);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrTypeList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrString);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrStringList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrShape);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrShapeList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrTensor);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrTensorList);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrFuncName);
ZEND_METHOD(TensorFlow_OperationDescription, setAttrValueProto);
ZEND_METHOD(TensorFlow_OperationDescription, finish);
ZEND_METHOD(TensorFlow_Operation, __construct);
ZEND_METHOD(TensorFlow_Operation, getName);
ZEND_METHOD(TensorFlow_Operation, getType);
ZEND_METHOD(TensorFlow_Operation, getDevice);
ZEND_METHOD(TensorFlow_Operation, getInputs);
ZEND_METHOD(TensorFlow_Operation, getOutputs);
ZEND_METHOD(TensorFlow_Operation, getOutputDtype);
ZEND_METHOD(TensorFlow_Operation, getOutputShape);
ZEND_METHOD(TensorFlow_Session, __construct);
ZEND_METHOD(TensorFlow_Session, fromSavedModel);
ZEND_METHOD(TensorFlow_Session, getGraph);
ZEND_METHOD(TensorFlow_Session, run);
ZEND_METHOD(TensorFlow_Session, close);
ZEND_METHOD(TensorFlow_Model, __construct);
ZEND_METHOD(TensorFlow_Model, inputs);
ZEND_METHOD(TensorFlow_Model, outputs);
ZEND_METHOD(TensorFlow_Model, run);
ZEND_METHOD(TensorFlow_Model, readInputs);
ZEND_METHOD(TensorFlow_Model, convert);
ZEND_METHOD(TensorFlow_Model, reset);
ZEND_METHOD(TensorFlow_Model, cacheStatus);


static const zend_function_entry class_TensorFlow_Exception_methods[] = {
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Status_methods[] = {
	ZEND_ME(TensorFlow_Status, __construct, arginfo_class_TensorFlow_Status___construct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Status, __destruct, arginfo_class_TensorFlow_Status___destruct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Status, setCode, arginfo_class_TensorFlow_Status_setCode, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Status, getCode, arginfo_class_TensorFlow_Status_getCode, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Status, getMessage, arginfo_class_TensorFlow_Status_getMessage, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Buffer_methods[] = {
	ZEND_ME(TensorFlow_Buffer, __construct, arginfo_class_TensorFlow_Buffer___construct, ZEND_ACC_PUBLIC)
	ZEND_MALIAS(TensorFlow_Status, __destruct, __destruct, arginfo_class_TensorFlow_Buffer___destruct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Buffer, __toString, arginfo_class_TensorFlow_Buffer___toString, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Tensor_methods[] = {
	ZEND_ME(TensorFlow_Tensor, __construct, arginfo_class_TensorFlow_Tensor___construct, ZEND_ACC_PUBLIC)
	ZEND_MALIAS(TensorFlow_Status, __destruct, __destruct, arginfo_class_TensorFlow_Tensor___destruct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Tensor, fromArray, arginfo_class_TensorFlow_Tensor_fromArray, ZEND_ACC_PUBLIC|ZEND_ACC_STATIC)
	ZEND_ME(TensorFlow_Tensor, fromBytes, arginfo_class_TensorFlow_Tensor_fromBytes, ZEND_ACC_PUBLIC|ZEND_ACC_STATIC)
	ZEND_ME(TensorFlow_Tensor, getDtype, arginfo_class_TensorFlow_Tensor_getDtype, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Tensor, getShape, arginfo_class_TensorFlow_Tensor_getShape, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Tensor, toArray, arginfo_class_TensorFlow_Tensor_toArray, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Tensor, toBytes, arginfo_class_TensorFlow_Tensor_toBytes, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Tensor, dequantize, arginfo_class_TensorFlow_Tensor_dequantize, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_SessionOptions_methods[] = {
	ZEND_ME(TensorFlow_SessionOptions, __construct, arginfo_class_TensorFlow_SessionOptions___construct, ZEND_ACC_PUBLIC)
	ZEND_MALIAS(TensorFlow_Status, __destruct, __destruct, arginfo_class_TensorFlow_SessionOptions___destruct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_SessionOptions, setTarget, arginfo_class_TensorFlow_SessionOptions_setTarget, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_SessionOptions, setConfig, arginfo_class_TensorFlow_SessionOptions_setConfig, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Graph_methods[] = {
	ZEND_ME(TensorFlow_Graph, __construct, arginfo_class_TensorFlow_Graph___construct, ZEND_ACC_PUBLIC)
	ZEND_MALIAS(TensorFlow_Status, __destruct, __destruct, arginfo_class_TensorFlow_Graph___destruct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Graph, import, arginfo_class_TensorFlow_Graph_import, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Graph, export, arginfo_class_TensorFlow_Graph_export, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Graph, getOperation, arginfo_class_TensorFlow_Graph_getOperation, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Graph, getOperations, arginfo_class_TensorFlow_Graph_getOperations, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_OperationDescription_methods[] = {
	ZEND_ME(TensorFlow_OperationDescription, __construct, arginfo_class_TensorFlow_OperationDescription___construct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setDevice, arginfo_class_TensorFlow_OperationDescription_setDevice, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, addInput, arginfo_class_TensorFlow_OperationDescription_addInput, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, addInputList, arginfo_class_TensorFlow_OperationDescription_addInputList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, addControlInput, arginfo_class_TensorFlow_OperationDescription_addControlInput, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrInt, arginfo_class_TensorFlow_OperationDescription_setAttrInt, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrIntList, arginfo_class_TensorFlow_OperationDescription_setAttrIntList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrFloat, arginfo_class_TensorFlow_OperationDescription_setAttrFloat, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrFloatList, arginfo_class_TensorFlow_OperationDescription_setAttrFloatList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrBool, arginfo_class_TensorFlow_OperationDescription_setAttrBool, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrBoolList, arginfo_class_TensorFlow_OperationDescription_setAttrBoolList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrType, arginfo_class_TensorFlow_OperationDescription_setAttrType, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrTypeList, arginfo_class_TensorFlow_OperationDescription_setAttrTypeList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrString, arginfo_class_TensorFlow_OperationDescription_setAttrString, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrStringList, arginfo_class_TensorFlow_OperationDescription_setAttrStringList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrShape, arginfo_class_TensorFlow_OperationDescription_setAttrShape, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrShapeList, arginfo_class_TensorFlow_OperationDescription_setAttrShapeList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrTensor, arginfo_class_TensorFlow_OperationDescription_setAttrTensor, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrTensorList, arginfo_class_TensorFlow_OperationDescription_setAttrTensorList, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrFuncName, arginfo_class_TensorFlow_OperationDescription_setAttrFuncName, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, setAttrValueProto, arginfo_class_TensorFlow_OperationDescription_setAttrValueProto, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_OperationDescription, finish, arginfo_class_TensorFlow_OperationDescription_finish, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Operation_methods[] = {
	ZEND_ME(TensorFlow_Operation, __construct, arginfo_class_TensorFlow_Operation___construct, ZEND_ACC_PRIVATE)
	ZEND_ME(TensorFlow_Operation, getName, arginfo_class_TensorFlow_Operation_getName, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getType, arginfo_class_TensorFlow_Operation_getType, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getDevice, arginfo_class_TensorFlow_Operation_getDevice, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getInputs, arginfo_class_TensorFlow_Operation_getInputs, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getOutputs, arginfo_class_TensorFlow_Operation_getOutputs, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getOutputDtype, arginfo_class_TensorFlow_Operation_getOutputDtype, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Operation, getOutputShape, arginfo_class_TensorFlow_Operation_getOutputShape, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Session_methods[] = {
	ZEND_ME(TensorFlow_Session, __construct, arginfo_class_TensorFlow_Session___construct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Session, fromSavedModel, arginfo_class_TensorFlow_Session_fromSavedModel, ZEND_ACC_PUBLIC|ZEND_ACC_STATIC)
	ZEND_ME(TensorFlow_Session, getGraph, arginfo_class_TensorFlow_Session_getGraph, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Session, run, arginfo_class_TensorFlow_Session_run, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Session, close, arginfo_class_TensorFlow_Session_close, ZEND_ACC_PUBLIC)
	ZEND_FE_END
};


static const zend_function_entry class_TensorFlow_Model_methods[] = {
	ZEND_ME(TensorFlow_Model, __construct, arginfo_class_TensorFlow_Model___construct, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, inputs, arginfo_class_TensorFlow_Model_inputs, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, outputs, arginfo_class_TensorFlow_Model_outputs, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, run, arginfo_class_TensorFlow_Model_run, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, readInputs, arginfo_class_TensorFlow_Model_readInputs, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, convert, arginfo_class_TensorFlow_Model_convert, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, reset, arginfo_class_TensorFlow_Model_reset, ZEND_ACC_PUBLIC)
	ZEND_ME(TensorFlow_Model, cacheStatus, arginfo_class_TensorFlow_Model_cacheStatus, ZEND_ACC_PUBLIC|ZEND_ACC_STATIC)
	ZEND_FE_END
};

static void register_tensorflow_symbols(int module_number)
{
	REGISTER_STRING_CONSTANT("TensorFlow\\VERSION", TF_Version(), CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_FLOAT", 1, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_DOUBLE", 2, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_INT32", 3, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_UINT8", 4, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_INT16", 5, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_INT8", 6, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_STRING", 7, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_COMPLEX64", 8, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_COMPLEX", 8, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_INT64", 9, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_BOOL", 10, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_QINT8", 11, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_QUINT8", 12, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_QINT32", 13, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_BFLOAT16", 14, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_QINT16", 15, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_QUINT16", 16, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_UINT16", 17, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_COMPLEX128", 18, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_HALF", 19, CONST_PERSISTENT);
	REGISTER_LONG_CONSTANT("TensorFlow\\DTYPE_RESOURCE", 20, CONST_PERSISTENT);
}

static zend_class_entry *register_class_TensorFlow_Exception(zend_class_entry *class_entry_RuntimeException)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Exception", class_TensorFlow_Exception_methods);
	class_entry = zend_register_internal_class_ex(&ce, class_entry_RuntimeException);

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Status(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Status", class_TensorFlow_Status_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	zval const_CODE_OK_value;
	ZVAL_LONG(&const_CODE_OK_value, 0);
	zend_string *const_CODE_OK_name = zend_string_init_interned("CODE_OK", sizeof("CODE_OK") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_OK_name, &const_CODE_OK_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_OK_name);

	zval const_CODE_CANCELLED_value;
	ZVAL_LONG(&const_CODE_CANCELLED_value, 1);
	zend_string *const_CODE_CANCELLED_name = zend_string_init_interned("CODE_CANCELLED", sizeof("CODE_CANCELLED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_CANCELLED_name, &const_CODE_CANCELLED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_CANCELLED_name);

	zval const_CODE_UNKNOWN_value;
	ZVAL_LONG(&const_CODE_UNKNOWN_value, 2);
	zend_string *const_CODE_UNKNOWN_name = zend_string_init_interned("CODE_UNKNOWN", sizeof("CODE_UNKNOWN") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_UNKNOWN_name, &const_CODE_UNKNOWN_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_UNKNOWN_name);

	zval const_CODE_INVALID_ARGUMENT_value;
	ZVAL_LONG(&const_CODE_INVALID_ARGUMENT_value, 3);
	zend_string *const_CODE_INVALID_ARGUMENT_name = zend_string_init_interned("CODE_INVALID_ARGUMENT", sizeof("CODE_INVALID_ARGUMENT") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_INVALID_ARGUMENT_name, &const_CODE_INVALID_ARGUMENT_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_INVALID_ARGUMENT_name);

	zval const_CODE_DEADLINE_EXCEEDED_value;
	ZVAL_LONG(&const_CODE_DEADLINE_EXCEEDED_value, 4);
	zend_string *const_CODE_DEADLINE_EXCEEDED_name = zend_string_init_interned("CODE_DEADLINE_EXCEEDED", sizeof("CODE_DEADLINE_EXCEEDED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_DEADLINE_EXCEEDED_name, &const_CODE_DEADLINE_EXCEEDED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_DEADLINE_EXCEEDED_name);

	zval const_CODE_NOT_FOUND_value;
	ZVAL_LONG(&const_CODE_NOT_FOUND_value, 5);
	zend_string *const_CODE_NOT_FOUND_name = zend_string_init_interned("CODE_NOT_FOUND", sizeof("CODE_NOT_FOUND") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_NOT_FOUND_name, &const_CODE_NOT_FOUND_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_NOT_FOUND_name);

	zval const_CODE_ALREADY_EXISTS_value;
	ZVAL_LONG(&const_CODE_ALREADY_EXISTS_value, 6);
	zend_string *const_CODE_ALREADY_EXISTS_name = zend_string_init_interned("CODE_ALREADY_EXISTS", sizeof("CODE_ALREADY_EXISTS") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_ALREADY_EXISTS_name, &const_CODE_ALREADY_EXISTS_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_ALREADY_EXISTS_name);

	zval const_CODE_PERMISSION_DENIED_value;
	ZVAL_LONG(&const_CODE_PERMISSION_DENIED_value, 7);
	zend_string *const_CODE_PERMISSION_DENIED_name = zend_string_init_interned("CODE_PERMISSION_DENIED", sizeof("CODE_PERMISSION_DENIED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_PERMISSION_DENIED_name, &const_CODE_PERMISSION_DENIED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_PERMISSION_DENIED_name);

	zval const_CODE_RESOURCE_EXHAUSTED_value;
	ZVAL_LONG(&const_CODE_RESOURCE_EXHAUSTED_value, 8);
	zend_string *const_CODE_RESOURCE_EXHAUSTED_name = zend_string_init_interned("CODE_RESOURCE_EXHAUSTED", sizeof("CODE_RESOURCE_EXHAUSTED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_RESOURCE_EXHAUSTED_name, &const_CODE_RESOURCE_EXHAUSTED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_RESOURCE_EXHAUSTED_name);

	zval const_CODE_FAILED_PRECONDITION_value;
	ZVAL_LONG(&const_CODE_FAILED_PRECONDITION_value, 9);
	zend_string *const_CODE_FAILED_PRECONDITION_name = zend_string_init_interned("CODE_FAILED_PRECONDITION", sizeof("CODE_FAILED_PRECONDITION") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_FAILED_PRECONDITION_name, &const_CODE_FAILED_PRECONDITION_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_FAILED_PRECONDITION_name);

	zval const_CODE_ABORTED_value;
	ZVAL_LONG(&const_CODE_ABORTED_value, 10);
	zend_string *const_CODE_ABORTED_name = zend_string_init_interned("CODE_ABORTED", sizeof("CODE_ABORTED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_ABORTED_name, &const_CODE_ABORTED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_ABORTED_name);

	zval const_CODE_OUT_OF_RANGE_value;
	ZVAL_LONG(&const_CODE_OUT_OF_RANGE_value, 11);
	zend_string *const_CODE_OUT_OF_RANGE_name = zend_string_init_interned("CODE_OUT_OF_RANGE", sizeof("CODE_OUT_OF_RANGE") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_OUT_OF_RANGE_name, &const_CODE_OUT_OF_RANGE_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_OUT_OF_RANGE_name);

	zval const_CODE_UNIMPLEMENTED_value;
	ZVAL_LONG(&const_CODE_UNIMPLEMENTED_value, 12);
	zend_string *const_CODE_UNIMPLEMENTED_name = zend_string_init_interned("CODE_UNIMPLEMENTED", sizeof("CODE_UNIMPLEMENTED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_UNIMPLEMENTED_name, &const_CODE_UNIMPLEMENTED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_UNIMPLEMENTED_name);

	zval const_CODE_INTERNAL_value;
	ZVAL_LONG(&const_CODE_INTERNAL_value, 13);
	zend_string *const_CODE_INTERNAL_name = zend_string_init_interned("CODE_INTERNAL", sizeof("CODE_INTERNAL") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_INTERNAL_name, &const_CODE_INTERNAL_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_INTERNAL_name);

	zval const_CODE_UNAVAILABLE_value;
	ZVAL_LONG(&const_CODE_UNAVAILABLE_value, 14);
	zend_string *const_CODE_UNAVAILABLE_name = zend_string_init_interned("CODE_UNAVAILABLE", sizeof("CODE_UNAVAILABLE") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_UNAVAILABLE_name, &const_CODE_UNAVAILABLE_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_UNAVAILABLE_name);

	zval const_CODE_DATA_LOSS_value;
	ZVAL_LONG(&const_CODE_DATA_LOSS_value, 15);
	zend_string *const_CODE_DATA_LOSS_name = zend_string_init_interned("CODE_DATA_LOSS", sizeof("CODE_DATA_LOSS") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_DATA_LOSS_name, &const_CODE_DATA_LOSS_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_DATA_LOSS_name);

	zval const_CODE_UNAUTHENTICATED_value;
	ZVAL_LONG(&const_CODE_UNAUTHENTICATED_value, 16);
	zend_string *const_CODE_UNAUTHENTICATED_name = zend_string_init_interned("CODE_UNAUTHENTICATED", sizeof("CODE_UNAUTHENTICATED") - 1, 1);
	zend_declare_class_constant_ex(class_entry, const_CODE_UNAUTHENTICATED_name, &const_CODE_UNAUTHENTICATED_value, ZEND_ACC_PUBLIC, NULL);
	zend_string_release(const_CODE_UNAUTHENTICATED_name);

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Buffer(zend_class_entry *class_entry_Stringable)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Buffer", class_TensorFlow_Buffer_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;
	zend_class_implements(class_entry, 1, class_entry_Stringable);

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Tensor(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Tensor", class_TensorFlow_Tensor_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_SessionOptions(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "SessionOptions", class_TensorFlow_SessionOptions_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Graph(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Graph", class_TensorFlow_Graph_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_OperationDescription(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "OperationDescription", class_TensorFlow_OperationDescription_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Operation(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Operation", class_TensorFlow_Operation_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_FINAL|ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Session(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Session", class_TensorFlow_Session_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}

static zend_class_entry *register_class_TensorFlow_Model(void)
{
	zend_class_entry ce, *class_entry;

	INIT_NS_CLASS_ENTRY(ce, "TensorFlow", "Model", class_TensorFlow_Model_methods);
	class_entry = zend_register_internal_class_ex(&ce, NULL);
	class_entry->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;

	return class_entry;
}
