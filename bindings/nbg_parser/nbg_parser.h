/* Reads the name, the target, the inputs and the outputs of a Vivante Network Binary Graph.
 *
 * Names, numbers and signatures are those of VeriSilicon's nbg_parser 1.1.2, so that programs written or compiled for
 * that library work with this one. No function prints anything, and one that fails writes nothing. Any number of
 * threads may query one handle at once. */
#ifndef NNFERRY_NBG_PARSER_H
#define NNFERRY_NBG_PARSER_H

#ifdef __cplusplus
extern "C" {
#endif

#ifndef NBG_NULL
#define NBG_NULL 0
#endif

typedef char nbg_char_t;
typedef float nbg_float_t;
typedef signed char nbg_int8_t;
typedef short nbg_int16_t;
typedef int nbg_int32_t;
typedef long long nbg_int64_t;
typedef unsigned char nbg_uint8_t;
typedef unsigned short nbg_uint16_t;
typedef unsigned nbg_uint32_t;
typedef unsigned long long nbg_uint64_t;
typedef nbg_uint64_t nbg_address_t;

typedef struct nbg_parser_data_t* nbg_parser_data;

typedef enum _nbg_status {
  NBG_SUCCESS = 0,
  NBG_ERROR_FAILURE = -1,           /* Not an NBG; or, in a query, a null pointer or too small a `size`. */
  NBG_ERROR_FORMAT = -2,            /* An NBG that is cut short or damaged. */
  NBG_ERROR_INVALID_ARGUMENTS = -3, /* An unknown property, an index past the end, or a null pointer for init. */
  NBG_ERROR_NOT_SUPPORT = -4,       /* A version whose layout is not known. */
  NBG_ERROR_OUT_OF_MEMORY = -5
} nbg_status_e;

typedef enum _nbg_buffer_quantize_format_e {
  NBG_BUFFER_QUANTIZE_NONE = 0,
  NBG_BUFFER_QUANTIZE_DYNAMIC_FIXED_POINT = 1, /* real = stored * 2^-position */
  NBG_BUFFER_QUANTIZE_AFFINE_ASYMMETRIC = 2    /* real = (stored - zero point) * scale */
} nbg_buffer_quantize_format_e;

typedef enum _nbg_buffer_format_e {
  NBG_BUFFER_FORMAT_FP32 = 0,
  NBG_BUFFER_FORMAT_FP16 = 1,
  NBG_BUFFER_FORMAT_UINT8 = 2,
  NBG_BUFFER_FORMAT_INT8 = 3,
  NBG_BUFFER_FORMAT_UINT16 = 4,
  NBG_BUFFER_FORMAT_INT16 = 5,
  NBG_BUFFER_FORMAT_CHAR = 6,
  NBG_BUFFER_FORMAT_BFP16 = 7, /* bfloat16 */
  NBG_BUFFER_FORMAT_INT32 = 8,
  NBG_BUFFER_FORMAT_UINT32 = 9,
  NBG_BUFFER_FORMAT_INT64 = 10,
  NBG_BUFFER_FORMAT_UINT64 = 11,
  NBG_BUFFER_FORMAT_FP64 = 12
} nbg_buffer_format_e;

typedef enum _nbg_buffer_type_e {
  NBG_BUFFER_TYPE_TENSOR = 0,
  NBG_BUFFER_TYPE_IMAGE = 1,
  NBG_BUFFER_TYPE_ARRAY = 2,
  NBG_BUFFER_TYPE_SCALAR = 3
} nbg_buffer_type_e;

/* Each takes 4 bytes, but for DIMENSIONS and NAME. Values come as stored: those that belong to another kind of
 * quantisation than QUANT_FORMAT names are junk. */
typedef enum _nbg_buffer_property {
  NBG_PARSER_BUFFER_PROP_QUANT_FORMAT = 0,     /* nbg_buffer_quantize_format_e */
  NBG_PARSER_BUFFER_PROP_NUM_OF_DIMENSION = 1, /* At most 6. */
  NBG_PARSER_BUFFER_PROP_DIMENSIONS = 2,       /* So many nbg_uint32_t, innermost first. */
  NBG_PARSER_BUFFER_PROP_DATA_FORMAT = 3,      /* nbg_buffer_format_e */
  NBG_PARSER_BUFFER_PROP_FIXED_POINT_POS = 4,  /* Signed. */
  NBG_PARSER_BUFFER_PROP_SCALE = 5,            /* nbg_float_t */
  NBG_PARSER_BUFFER_PROP_ZERO_POINT = 6,       /* Signed. */
  NBG_PARSER_BUFFER_PROP_NAME = 7,             /* "dummy_name" in files too old to have one. */
  NBG_PARSER_BUFFER_PROP_DATA_TYPE = 8,        /* nbg_buffer_type_e */
  NBG_PARSER_BUFFER_PROP_NAME_SIZE = 135       /* The bytes of NAME, with its NUL: at most 65. */
} nbg_buffer_property_e;

/* Each takes 4 bytes, but for NAME. */
typedef enum _nbg_network_property_e {
  NBG_PARSER_NETWORK_NAME = 0,
  NBG_PARSER_NETWORK_INPUT_COUNT = 1,
  NBG_PARSER_NETWORK_OUTPUT_COUNT = 2,
  NBG_PARSER_NETWORK_CID = 3,        /* The configuration of the NPU that the file is compiled for. */
  NBG_PARSER_NETWORK_NAME_SIZE = 128 /* The bytes of NAME, with its NUL: at most 65. */
} nbg_network_property_e;

/* The version of this interface, a byte each for major, minor and patch: 0x010102. */
nbg_uint32_t nbg_parser_version(void);

/* Makes a handle from the `size` bytes of a whole file. They are not changed, and may be freed afterwards. */
nbg_status_e nbg_parser_init(void* buffer, nbg_uint32_t size, nbg_parser_data* nbg);

/* Each writes a property to the start of `value`, which has room for `size` bytes. */
nbg_status_e nbg_parser_query_input(nbg_parser_data nbg, nbg_uint32_t index, nbg_uint32_t property, void* value,
                                    nbg_uint32_t size);
nbg_status_e nbg_parser_query_output(nbg_parser_data nbg, nbg_uint32_t index, nbg_uint32_t property, void* value,
                                     nbg_uint32_t size);
nbg_status_e nbg_parser_query_network(nbg_parser_data nbg, nbg_uint32_t property, void* value, nbg_uint32_t size);

/* Frees a handle, which may be null. Always succeeds. */
nbg_status_e nbg_parser_destroy(nbg_parser_data nbg);

#ifdef __cplusplus
}
#endif

#endif
