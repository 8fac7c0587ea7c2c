// Statuses, buffers, tensors and strings.
#include "suite.h"

static int deallocations;

static void count_deallocation(void* data, size_t length, void* argument) {
  CHECK(data != NULL && length > 0 && argument == &deallocations);
  ++deallocations;
}

static TF_Tensor* lend(void* data, size_t length) {
  deallocations = 0;
  return TF_NewTensor(TF_FLOAT, DIMS(2, 3), data, length, count_deallocation, &deallocations);
}

TEST(statuses_keep_codes_and_messages) {
  CHECK(strncmp(TF_Version(), "2.19.1", 6) == 0);
  CHECK_FAILS(TF_SetStatus(status, TF_ABORTED, "stop"), TF_ABORTED, "stop");
  CHECK_FAILS(TF_SetStatus(status, (TF_Code)20, "odd"), TF_UNKNOWN, "odd");
  TF_SetStatus(status, TF_ABORTED, "stop");
  CHECK_OK(placeholder(graph, "x", TF_FLOAT, DIMS()));
  CHECK_OK(TF_SetStatus(status, TF_OK, "dropped"));
  CHECK(*TF_Message(status) == 0);
}

TEST(deleting_nothing_is_allowed) {
  TF_DeleteTensor(NULL);
  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteFunction(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TFE_DeleteTensorHandle(NULL);
  CHECK_OK(TF_DeleteSession(NULL, status));
}

TEST(buffers_copy_and_must_be_empty_to_be_filled) {
  TF_Buffer *empty = TF_NewBuffer(), *full = TF_NewBufferFromString("a\0b", 3);
  CHECK(!empty->data && empty->length == 0 && !empty->data_deallocator);
  CHECK(TF_GetBuffer(full).length == 3 && memcmp(full->data, "a\0b", 3) == 0);
  CHECK_FAILS(TF_GraphToGraphDef(graph, full, status), TF_INVALID_ARGUMENT, "empty");
  TF_DeleteBuffer(empty);
  TF_DeleteBuffer(full);
}

TEST(types_have_sizes) {
  const size_t sizes[] = {0, 4, 8, 4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2, 2, 2, 16, 2, 0, 0, 4, 8, 1, 1, 1, 1, 1, 1, 1};
  for (int dtype = TF_FLOAT; dtype <= TF_UINT4; ++dtype) CHECK(TF_DataTypeSize(dtype) == sizes[dtype]);
}

TEST(only_aligned_data_is_kept) {
  _Alignas(64) float data[16] = {0, 1, 2, 3, 4, 5, 6};
  TF_Tensor* tensor = lend(data, 32);
  CHECK(TF_TensorData(tensor) == data && deallocations == 0 && TF_TensorByteSize(tensor) == 32);
  CHECK(TF_NumDims(tensor) == 2 && TF_Dim(tensor, 1) == 3 && TF_TensorMaybeMove(tensor) == NULL);
  TF_DeleteTensor(tensor);
  CHECK(deallocations == 1);
  tensor = kept(lend(data + 1, 24));
  CHECK(deallocations == 1 && TF_TensorIsAligned(tensor) && holds(tensor, FLOATS(1, 2, 3, 4, 5, 6)));
  CHECK(lend(data, 20) == NULL && deallocations == 1);
}

TEST(allocated_tensors_are_checked) {
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(2, 3), 20) == NULL);
  CHECK(TF_TensorData(kept(TF_AllocateTensor(TF_FLOAT, DIMS(0), 0))) != NULL);
  if (!is_nnferry) return;  // TensorFlow aborts
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(-1), 4) == NULL);
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(1LL << 40, 1LL << 40), 4) == NULL);
}

TEST(a_bitcast_shares_bytes) {
  TF_Tensor *from = scalar(1), *to = kept(TF_AllocateTensor(TF_UINT8, DIMS(0), 0));
  CHECK_OK(TF_TensorBitcastFrom(from, TF_UINT8, to, DIMS(2, 2), status));
  CHECK(TF_TensorData(to) == TF_TensorData(from) && TF_Dim(to, 1) == 2);
  CHECK_FAILS(TF_TensorBitcastFrom(from, TF_UINT8, to, DIMS(3), status), TF_INVALID_ARGUMENT, "");
}

TEST(inline_and_exported_strings_agree) {
  const char text[] = "some\0 text that is too long for a cell";
  TF_TString cell;
  TF_TString_Init(&cell);
  CHECK(sizeof(cell) == 24 && TF_StringGetSize(&cell) == 0);
  for (size_t size = 0; size < sizeof(text); ++size) {
    size % 2 ? TF_TString_Copy(&cell, text, size) : TF_StringCopy(&cell, text, size);
    CHECK(TF_StringGetSize(&cell) == size && TF_TString_GetSize(&cell) == size && TF_StringGetCapacity(&cell) >= size);
    CHECK(TF_StringGetType(&cell) == (size > 22 ? TF_TSTR_LARGE : TF_TSTR_SMALL));
    CHECK(memcmp(TF_StringGetDataPointer(&cell), text, size) == 0 && TF_TString_GetDataPointer(&cell)[size] == 0);
  }
  TF_TString_AssignView(&cell, text, 4);
  CHECK(TF_StringGetType(&cell) == TF_TSTR_VIEW && TF_StringGetDataPointer(&cell) == text);
  TF_TString_AppendN(&cell, "thing", 5);
  CHECK(strcmp(TF_StringGetDataPointer(&cell), "something") == 0);
  TF_StringDealloc(&cell);
}
