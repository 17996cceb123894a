// Written by tests/importers/dsl/real_attributes.py. Do not edit.
{"object", "",
 " __class__ __delattr__ __dir__ __doc__ __eq__ __format__ __ge__ __getattribute__ __getstate__ __gt__ "
 " __hash__ __init__ __init_subclass__ __le__ __lt__ __ne__ __new__ __reduce__ __reduce_ex__ __repr__ "
 " __setattr__ __sizeof__ __str__ __subclasshook__ "},
{"int", "object",
 " __abs__ __add__ __and__ __bool__ __ceil__ __divmod__ __float__ __floor__ __floordiv__ __getnewargs__ "
 " __index__ __int__ __invert__ __lshift__ __mod__ __mul__ __neg__ __or__ __pos__ __pow__ __radd__ __rand__ "
 " __rdivmod__ __rfloordiv__ __rlshift__ __rmod__ __rmul__ __ror__ __round__ __rpow__ __rrshift__ "
 " __rshift__ __rsub__ __rtruediv__ __rxor__ __sub__ __truediv__ __trunc__ __xor__ as_integer_ratio "
 " bit_count bit_length conjugate denominator from_bytes imag numerator real to_bytes "},
{"float", "object",
 " __abs__ __add__ __bool__ __ceil__ __divmod__ __float__ __floor__ __floordiv__ __getformat__ "
 " __getnewargs__ __int__ __mod__ __mul__ __neg__ __pos__ __pow__ __radd__ __rdivmod__ __rfloordiv__ "
 " __rmod__ __rmul__ __round__ __rpow__ __rsub__ __rtruediv__ __sub__ __truediv__ __trunc__ "
 " as_integer_ratio conjugate fromhex hex imag is_integer real "},
{"str", "object",
 " __add__ __contains__ __getitem__ __getnewargs__ __iter__ __len__ __mod__ __mul__ __rmod__ __rmul__ "
 " capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha "
 " isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust "
 " lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit "
 " rstrip split splitlines startswith strip swapcase title translate upper zfill "},
{"bytes", "object",
 " __add__ __bytes__ __contains__ __getitem__ __getnewargs__ __iter__ __len__ __mod__ __mul__ __rmod__ "
 " __rmul__ capitalize center count decode endswith expandtabs find fromhex hex index isalnum isalpha "
 " isascii isdigit islower isspace istitle isupper join ljust lower lstrip maketrans partition removeprefix "
 " removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip "
 " swapcase title translate upper zfill "},
{"list", "object",
 " __add__ __class_getitem__ __contains__ __delitem__ __getitem__ __iadd__ __imul__ __iter__ __len__ "
 " __mul__ __reversed__ __rmul__ __setitem__ append clear copy count extend index insert pop remove reverse "
 " sort "},
{"tuple", "object",
 " __add__ __class_getitem__ __contains__ __getitem__ __getnewargs__ __iter__ __len__ __mul__ __rmul__ "
 " count index "},
{"dict", "object",
 " __class_getitem__ __contains__ __delitem__ __getitem__ __ior__ __iter__ __len__ __or__ __reversed__ "
 " __ror__ __setitem__ clear copy fromkeys get items keys pop popitem setdefault update values "},
{"set", "object",
 " __and__ __class_getitem__ __contains__ __iand__ __ior__ __isub__ __iter__ __ixor__ __len__ __or__ "
 " __rand__ __ror__ __rsub__ __rxor__ __sub__ __xor__ add clear copy difference difference_update discard "
 " intersection intersection_update isdisjoint issubset issuperset pop remove symmetric_difference "
 " symmetric_difference_update union update "},
{"range", "object",
 " __bool__ __contains__ __getitem__ __iter__ __len__ __reversed__ count index start step stop "},
{"type", "object",
 " __abstractmethods__ __annotations__ __base__ __bases__ __basicsize__ __call__ __dict__ __dictoffset__ "
 " __flags__ __instancecheck__ __itemsize__ __module__ __mro__ __name__ __or__ __prepare__ __qualname__ "
 " __ror__ __subclasscheck__ __subclasses__ __text_signature__ __weakrefoffset__ mro "},
{"bool", "int", "  "},
{"types.NoneType", "object", " __bool__ "},
{"types.function", "object",
 " __annotations__ __builtins__ __call__ __closure__ __code__ __defaults__ __dict__ __get__ __globals__ "
 " __kwdefaults__ __module__ __name__ __qualname__ "},
{"types.method", "types.function", " __func__ __self__ "},
{"types.generator", "object",
 " __del__ __iter__ __name__ __next__ __qualname__ close gi_code gi_frame gi_running gi_suspended "
 " gi_yieldfrom send throw "},
{"types.namedtuple", "tuple",
 " __match_args__ __module__ __slots__ _asdict _field_defaults _fields _make _replace "},
{"np.ndarray", "object",
 " T __abs__ __add__ __and__ __array__ __array_finalize__ __array_function__ __array_interface__ "
 " __array_namespace__ __array_priority__ __array_struct__ __array_ufunc__ __array_wrap__ __bool__ "
 " __class_getitem__ __complex__ __contains__ __copy__ __deepcopy__ __delitem__ __divmod__ __dlpack__ "
 " __dlpack_device__ __float__ __floordiv__ __getitem__ __iadd__ __iand__ __ifloordiv__ __ilshift__ "
 " __imatmul__ __imod__ __imul__ __index__ __int__ __invert__ __ior__ __ipow__ __irshift__ __isub__ "
 " __iter__ __itruediv__ __ixor__ __len__ __lshift__ __matmul__ __mod__ __mul__ __neg__ __or__ __pos__ "
 " __pow__ __radd__ __rand__ __rdivmod__ __rfloordiv__ __rlshift__ __rmatmul__ __rmod__ __rmul__ __ror__ "
 " __rpow__ __rrshift__ __rshift__ __rsub__ __rtruediv__ __rxor__ __setitem__ __setstate__ __sub__ "
 " __truediv__ __xor__ all any argmax argmin argpartition argsort astype base byteswap choose clip compress "
 " conj conjugate copy ctypes cumprod cumsum data device diagonal dot dtype dump dumps fill flags flat "
 " flatten getfield imag item itemsize mT max mean min nbytes ndim nonzero partition prod put ravel real "
 " repeat reshape resize round searchsorted setfield setflags shape size sort squeeze std strides sum "
 " swapaxes take to_device tobytes tofile tolist trace transpose var view "},
{"np.float32", "np.ndarray", " __round__ as_integer_ratio is_integer "},
{"np.float64", "np.ndarray",
 " __ceil__ __floor__ __getformat__ __getnewargs__ __round__ __trunc__ as_integer_ratio fromhex hex "
 " is_integer "},
{"np.int32", "np.ndarray", " __round__ bit_count denominator is_integer numerator "},
{"np.int64", "np.ndarray", " __round__ bit_count denominator is_integer numerator "},
{"types.EagerTensor", "object",
 " OVERLOADABLE_OPERATORS _USE_EQUALITY __abs__ __add__ __and__ __array__ __array_priority__ __bool__ "
 " __complex__ __copy__ __deepcopy__ __dict__ __div__ __float__ __floordiv__ __getattr__ __getitem__ "
 " __index__ __int__ __invert__ __iter__ __len__ __matmul__ __mod__ __module__ __mul__ __neg__ __nonzero__ "
 " __or__ __pow__ __radd__ __rand__ __rdiv__ __rfloordiv__ __rmatmul__ __rmod__ __rmul__ __ror__ __round__ "
 " __rpow__ __rsub__ __rtruediv__ __rxor__ __sub__ __tf_tensor__ __tf_tracing_type__ __truediv__ "
 " __weakref__ __xor__ _add_consumer _as_node_def_input _as_tf_output _capture_as_const _copy _copy_nograd "
 " _copy_to_device _datatype_enum _disallow _disallow_bool_casting _disallow_iteration _get_first_dim "
 " _handle_data _id _matmul _num_elements _numpy _numpy_internal _numpy_style_getitem _override_operator "
 " _prefer_custom_summarizer _rank _record_tape _shape_as_list _shape_tuple _shape_val _summarize_value "
 " _tensor_shape _tf_api_names _tf_api_names_v1 _with_index_add _with_index_max _with_index_min "
 " _with_index_update backing_device consumers cpu device dtype eval experimental_ref get_shape gpu graph "
 " is_packed name ndim numpy op ref set_shape shape value_index "},
{"types.SymbolicTensor", "types.EagerTensor", " __annotations__ _dtype _name _op _set_shape _shape "},
{"types.SymbolicTensor", "types.EagerTensor", " __annotations__ _dtype _name _op _set_shape _shape "},
{"types.ResourceVariable", "object",
 " SaveSliceInfo _OverloadAllOperators _OverloadOperator _TensorConversionFunction __abs__ "
 " __abstractmethods__ __add__ __and__ __array__ __array_priority__ __bool__ __complex__ "
 " __composite_gradient__ __copy__ __deepcopy__ __dict__ __div__ __float__ __floordiv__ __getitem__ "
 " __iadd__ __idiv__ __imul__ __int__ __invert__ __ipow__ __irealdiv__ __isub__ __iter__ __itruediv__ "
 " __long__ __matmul__ __mod__ __module__ __mul__ __neg__ __nonzero__ __or__ __pow__ __radd__ __rand__ "
 " __rdiv__ __rfloordiv__ __rmatmul__ __rmod__ __rmul__ __ror__ __rpow__ __rsub__ __rtruediv__ __rxor__ "
 " __sub__ __tf_tracing_type__ __truediv__ __weakref__ __xor__ _abc_impl _add_trackable_child "
 " _add_variable_with_custom_getter _aggregation _as_graph_element _assign_dependencies "
 " _cached_shape_as_list _cached_value _caching_device _checkpoint_adapter _checkpoint_dependencies "
 " _constraint _consumers _convert_variables_to_tensors _copy_trackable_to_cpu _deferred_dependencies "
 " _dense_var_to_tensor _deserialization_dependencies _deserialize_from_proto _distribute_strategy _dtype "
 " _export_to_saved_model_graph _gather_saveables_for_checkpoint _get_save_slice_info _get_xla_sharding "
 " _graph_element _graph_key _handle _handle_deferred_dependencies _handle_name _in_graph_mode "
 " _init_from_args _init_from_handle _init_from_proto _initial_value _initializer_op _is_initialized_op "
 " _lazy_read _lookup_dependency _maybe_initialize_trackable _name_based_attribute_restore "
 " _name_based_restores _no_dependency _object_identifier _preload_simple_restoration _read_variable_op "
 " _restore_from_tensors _save_slice_info _self_name_based_restores _self_saveable_object_factories "
 " _self_setattr_tracking _self_unconditional_checkpoint_dependencies "
 " _self_unconditional_deferred_dependencies _self_unconditional_dependency_names _self_update_uid "
 " _serialize_to_proto _serialize_to_tensors _set_save_slice_info _set_xla_sharding _setattr_tracking "
 " _shape _shape_as_list _shape_invariant_to_type_spec _shape_tuple _shared_name _strided_slice_assign "
 " _synchronization _tf_api_names _tf_api_names_v1 _track_trackable _trackable_children _trainable "
 " _type_spec _unconditional_checkpoint_dependencies _unconditional_dependency_names _unique_id _update_uid "
 " _validate_shape _variable_call _variable_read _write_object_proto _xla_sharding aggregation assign "
 " assign_add assign_sub batch_scatter_update constraint count_up_to create device dtype eval "
 " experimental_ref from_proto full_name full_shape gather_nd get_shape graph handle initial_value "
 " initialized_value initializer is_initialized load name numpy op read_value read_value_no_copy ref "
 " scatter_add scatter_div scatter_max scatter_min scatter_mul scatter_nd_add scatter_nd_max scatter_nd_min "
 " scatter_nd_sub scatter_nd_update scatter_sub scatter_update set_shape shape sparse_read synchronization "
 " to_proto trainable value var_offset var_shape "},
{"tf.TensorShape", "object",
 " __abstractmethods__ __add__ __bool__ __concat__ __dict__ __getitem__ __iter__ __len__ __module__ "
 " __nonzero__ __radd__ __slots__ __weakref__ _abc_impl _dims _tf_api_names _tf_api_names_v1 _v2_behavior "
 " as_list as_proto assert_has_rank assert_is_compatible_with assert_is_fully_defined assert_same_rank cast "
 " concatenate dims experimental_as_proto experimental_from_proto experimental_type_proto flatten "
 " from_tensors is_compatible_with is_fully_defined is_subtype_of merge_with most_specific_common_supertype "
 " most_specific_compatible_shape ndims num_elements placeholder_value rank to_tensors with_rank "
 " with_rank_at_least with_rank_at_most "},
{"tf.IndexedSlices", "object",
 " __abstractmethods__ __composite_gradient__ __dict__ __module__ __neg__ __tf_tracing_type__ __weakref__ "
 " _abc_impl _consumers _convert_variables_to_tensors _dense_shape _indices _shape_invariant_to_type_spec "
 " _tf_api_names _tf_api_names_v1 _type_spec _values consumers dense_shape device dtype graph indices name "
 " op shape values "},
{"tf.GradientTape", "object",
 " __dict__ __enter__ __exit__ __module__ __weakref__ _ensure_recording _persistent _pop_tape _push_tape "
 " _recording _tape _tf_api_names _tf_api_names_v1 _watch_accessed_variables _watched_variables "
 " batch_jacobian gradient jacobian reset stop_recording watch watched_variables "},
{"tf.Module", "object",
 " _TF_MODULE_IGNORED_PROPERTIES __dict__ __module__ __weakref__ _add_trackable_child "
 " _add_variable_with_custom_getter _checkpoint_adapter _checkpoint_dependencies _copy_trackable_to_cpu "
 " _deferred_dependencies _delete_tracking _deserialization_dependencies _deserialize_from_proto "
 " _export_to_saved_model_graph _flatten _gather_saveables_for_checkpoint _handle_deferred_dependencies "
 " _lookup_dependency _maybe_initialize_trackable _name _name_based_attribute_restore _name_based_restores "
 " _name_scope _no_dependency _object_identifier _preload_simple_restoration _restore_from_tensors "
 " _scope_name _self_name_based_restores _self_saveable_object_factories _self_setattr_tracking "
 " _self_unconditional_checkpoint_dependencies _self_unconditional_deferred_dependencies "
 " _self_unconditional_dependency_names _self_update_uid _serialize_to_proto _serialize_to_tensors "
 " _setattr_tracking _tf_api_names _tf_api_names_v1 _track_trackable _trackable_children "
 " _unconditional_checkpoint_dependencies _unconditional_dependency_names _update_uid name name_scope "
 " non_trainable_variables submodules trainable_variables variables with_name_scope "},
{"keras.Variable", "object",
 " __abs__ __add__ __and__ __array__ __bool__ __dict__ __float__ __floordiv__ __getitem__ __int__ "
 " __invert__ __matmul__ __mod__ __module__ __mul__ __neg__ __or__ __pos__ __pow__ __radd__ __rand__ "
 " __rfloordiv__ __rmatmul__ __rmod__ __rmul__ __ror__ __round__ __rpow__ __rsub__ __rtruediv__ __rxor__ "
 " __sub__ __tf_tensor__ __truediv__ __weakref__ __xor__ _add_trackable_child "
 " _add_variable_with_custom_getter _aggregation _api_export_path _api_export_symbol_id _autocast "
 " _checkpoint_adapter _checkpoint_dependencies _constraint _convert_to_tensor _copy_trackable_to_cpu "
 " _deferred_dependencies _deferred_initialize _deserialization_dependencies _deserialize_from_proto "
 " _direct_assign _dtype _export_to_saved_model_graph _gather_saveables_for_checkpoint "
 " _handle_deferred_dependencies _initialize _initialize_with_initializer _initializer _layout "
 " _lookup_dependency _map_aggregation _map_synchronization _maybe_autocast _maybe_initialize_trackable "
 " _name _name_based_attribute_restore _name_based_restores _ndim _no_dependency _object_identifier "
 " _overwrite_with_gradient _path _preload_simple_restoration _regularizer _restore_from_tensors "
 " _self_name_based_restores _self_saveable_object_factories _self_setattr_tracking "
 " _self_unconditional_checkpoint_dependencies _self_unconditional_deferred_dependencies "
 " _self_unconditional_dependency_names _self_update_uid _serialize_to_proto _serialize_to_tensors "
 " _setattr_tracking _shape _shared_name _should_act_as_resource_variable _synchronization _tf_api_names "
 " _tf_api_names_v1 _track_trackable _trackable_children _trainable _unconditional_checkpoint_dependencies "
 " _unconditional_dependency_names _update_uid _validate_shape _value _write_object_proto aggregation "
 " assign assign_add assign_sub constraint dtype handle name ndim numpy overwrite_with_gradient path "
 " regularizer shape synchronization trainable value "},
{"keras.layers.Layer", "object",
 " __call__ __dict__ __module__ __weakref__ _add_trackable_child _add_variable_with_custom_getter "
 " _allow_non_tensor_positional_args _api_export_path _api_export_symbol_id _assert_input_compatibility "
 " _auto_config _awq_call _build_at_init _build_by_run_for_kwargs _build_by_run_for_single_pos_arg "
 " _build_shapes_dict _call_context_args _call_has_context_arg _call_has_mask_arg _call_has_training_arg "
 " _call_signature _called _check_load_own_variables _check_quantize_args _check_super_called "
 " _checkpoint_adapter _checkpoint_dependencies _clear_losses _convert_input_args "
 " _convert_tracked_collections _copy_trackable_to_cpu _default_save_signature _deferred_dependencies "
 " _delete_tracking _deserialization_dependencies _deserialize_from_proto _dtype_policy "
 " _export_to_saved_model_graph _flatten_layers _float8_call _gather_saveables_for_checkpoint "
 " _get_call_context _get_node_attribute_at_index _get_own_losses _get_regularization_losses _get_save_spec "
 " _gptq_call _handle_deferred_dependencies _inbound_nodes _initialize_tracker _input_shape_arg _input_spec "
 " _int4_call _int8_call _layers _lock _lock_state _lookup_dependency _loss_ids _losses _losses_override "
 " _maybe_build _maybe_initialize_trackable _maybe_reset_call_context _metrics "
 " _name_based_attribute_restore _name_based_restores _no_dependency _non_trainable_variables "
 " _not_implemented_error _obj_type _object_identifier _open_name_scope _outbound_nodes _parent_path _path "
 " _post_build _post_track_variable _post_untrack_variable _preload_simple_restoration "
 " _quantization_mode_error _register_call_context_args _remat_mode _resolve_and_populate_arg "
 " _restore_from_tensors _saved_model_arg_spec _saved_model_inputs_spec _seed_generators "
 " _self_name_based_restores _self_saveable_object_factories _self_setattr_tracking "
 " _self_unconditional_checkpoint_dependencies _self_unconditional_deferred_dependencies "
 " _self_unconditional_dependency_names _self_update_uid _serialize_to_proto _serialize_to_tensors "
 " _set_mask_metadata _set_save_spec _setattr_hook _setattr_tracking _supports_masking _tf_api_names "
 " _tf_api_names_v1 _track_trackable _track_variable _trackable_children _tracked _tracker _trainable "
 " _trainable_variables _unconditional_checkpoint_dependencies _unconditional_dependency_names "
 " _unpickle_model _untrack_variable _update_uid activation activity_regularizer add_loss add_metric "
 " add_variable add_weight autocast build build_from_config built call call_signature_parameters "
 " compute_dtype compute_mask compute_output_shape compute_output_spec count_params dtype dtype_policy "
 " from_config get_build_config get_config get_weights input input_dtype input_spec load_own_variables "
 " losses metrics metrics_variables name non_trainable_variables non_trainable_weights output path "
 " predict_function quantization_mode quantize quantized_build quantized_call rematerialized_call "
 " save_own_variables set_weights stateless_call supports_jit supports_masking symbolic_call test_function "
 " train_function trainable trainable_variables trainable_weights variable_dtype variables weights "},
{"keras.Model", "keras.layers.Layer",
 " _aggregate_additional_loss _assert_compile_called _assign_variable_values _autoconvert_optionals "
 " _compile_config _compile_loss _compile_metrics _compiled_metrics_update_state _compiled_trainable_state "
 " _compute_loss _compute_loss_has_training_arg _create_nested_dict _distribute_reduction_method "
 " _distribute_strategy _eval_epoch_iterator _flatten_metrics_in_order _flatten_nested_dict "
 " _get_metrics_result_or_logs _get_own_metrics _get_variable_map _initial_epoch _jit_compile _loss_tracker "
 " _make_function _maybe_symbolic_build _post_quantize _resolve_auto_jit_compile _run_eagerly _should_eval "
 " _symbolic_build _warn_if_trainable_state_changed compile compile_from_config compiled compiled_loss "
 " compiled_metrics compute_loss compute_metrics distribute_reduction_method distribute_strategy evaluate "
 " export fit get_compile_config get_layer get_metrics_result get_quantization_layer_structure "
 " get_state_tree jit_compile layers load_weights loss make_predict_function make_test_function "
 " make_train_function metrics_names optimizer predict predict_on_batch predict_step reset_metrics "
 " run_eagerly save save_weights set_state_tree stateless_compute_loss steps_per_execution stop_evaluating "
 " stop_predicting stop_training summary test_on_batch test_step to_json train_on_batch train_step "
 " unrolled_steps_per_execution "},
{"keras.models.Functional", "keras.Model",
 " _adjust_input_rank _convert_inputs_to_tensors _get_operation_for_node _inputs _inputs_struct "
 " _manual_input_spec _maybe_warn_inputs_struct_mismatch _nnx_op_mapping _nodes _nodes_by_depth _operations "
 " _operations_by_depth _outputs _outputs_struct _run_through_graph _setup_nnx_op_mapping "
 " _standardize_inputs input_shape inputs nnx_operations operations output_names output_shape outputs "},
{"types.TrackedList", "list",
 " __dict__ __module__ __tree_flatten__ __tree_unflatten__ __weakref__ torchtree_flatten "
 " torchtree_flatten_with_keys torchtree_unflatten tracker tree_flatten tree_unflatten "},
{"types.TrackedDict", "dict",
 " __dict__ __module__ __tree_flatten__ __tree_unflatten__ __weakref__ torchtree_flatten "
 " torchtree_flatten_with_keys torchtree_unflatten tracker tree_flatten tree_unflatten "},
{"types.TrackedSet", "set",
 " __dict__ __module__ __tree_flatten__ __tree_unflatten__ torchtree_flatten torchtree_flatten_with_keys "
 " torchtree_unflatten tracker tree_flatten tree_unflatten "},
{"keras.KerasTensor", "object",
 " __abs__ __add__ __and__ __array__ __bool__ __dict__ __div__ __float__ __floordiv__ __getitem__ __int__ "
 " __invert__ __iter__ __jax_array__ __matmul__ __mod__ __module__ __mul__ __neg__ __or__ __pow__ __radd__ "
 " __rand__ __rdiv__ __rfloordiv__ __rmatmul__ __rmod__ __rmul__ __ror__ __round__ __rpow__ __rsub__ "
 " __rtruediv__ __rxor__ __sub__ __tf_tensor__ __truediv__ __weakref__ __xor__ _api_export_path "
 " _api_export_symbol_id _dtype _ragged _ragged_rank _row_splits_dtype _shape _sparse dtype name ndim "
 " ragged ragged_rank record_history reshape row_splits_dtype shape sparse squeeze "},
{"keras.Sequential", "keras.Model",
 " _functional _is_layer_name_unique _maybe_rebuild add input_shape inputs output_shape outputs pop "},
{"keras.layers.Activation", "keras.layers.Layer", "  "},
{"keras.layers.ActivityRegularization", "keras.layers.Layer", " l1 l2 "},
{"keras.layers.Add", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.AdditiveAttention", "keras.layers.Layer",
 " _apply_scores _calculate_score_mask _calculate_scores _validate_inputs concat_score_weight dropout scale "
 " score_mode seed seed_generator use_scale "},
{"keras.layers.AlphaDropout", "keras.layers.Layer",
 " _get_concrete_noise_shape noise_shape rate seed seed_generator "},
{"keras.layers.Attention", "keras.layers.Layer",
 " _apply_scores _calculate_score_mask _calculate_scores _validate_inputs concat_score_weight dropout scale "
 " score_mode seed seed_generator use_scale "},
{"keras.layers.Average", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.BatchNormalization", "keras.layers.Layer",
 " _compose_transforms _moments _reduction_axes _renorm_correction_and_moments _update_renorm_statistics "
 " axis beta beta_constraint beta_initializer beta_regularizer center epsilon gamma gamma_constraint "
 " gamma_initializer gamma_regularizer momentum moving_mean moving_mean_initializer moving_stddev "
 " moving_variance moving_variance_initializer renorm renorm_clipping renorm_mean renorm_momentum "
 " renorm_stddev scale synchronized "},
{"keras.layers.Bidirectional", "keras.layers.Layer",
 " _call_fused_gru _call_fused_lstm _can_attempt_fused_gru _can_attempt_fused_lstm _verify_layer_config "
 " backward_layer forward_layer merge_mode reset_state reset_states return_sequences return_state stateful "
 " states "},
{"keras.layers.CenterCrop", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _backend_generators _compute_affine_matrix "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _transform_images _transform_value_range _unwrap_value_range backend bounding_box_format "
 " convert_weight data_format factor get_random_transformation height transform_bounding_boxes "
 " transform_images transform_labels transform_segmentation_masks transform_single_bounding_box "
 " transform_single_image transform_single_label transform_single_segmentation_mask width "},
{"keras.layers.Concatenate", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required axis "},
{"keras.layers.Conv1D", "keras.layers.Layer",
 " _compute_causal_padding _kernel bias bias_constraint bias_initializer bias_regularizer convolution_op "
 " data_format dilation_rate enable_lora filters groups kernel kernel_constraint kernel_initializer "
 " kernel_regularizer kernel_size lora_alpha lora_enabled lora_kernel_a lora_kernel_b lora_rank padding "
 " rank strides use_bias "},
{"keras.layers.Conv1DTranspose", "keras.layers.Layer",
 " bias bias_constraint bias_initializer bias_regularizer data_format dilation_rate filters kernel "
 " kernel_constraint kernel_initializer kernel_regularizer kernel_size output_padding padding rank strides "
 " use_bias "},
{"keras.layers.Conv2D", "keras.layers.Layer",
 " _kernel bias bias_constraint bias_initializer bias_regularizer convolution_op data_format dilation_rate "
 " enable_lora filters groups kernel kernel_constraint kernel_initializer kernel_regularizer kernel_size "
 " lora_alpha lora_enabled lora_kernel_a lora_kernel_b lora_rank padding rank strides use_bias "},
{"keras.layers.Conv2DTranspose", "keras.layers.Layer",
 " bias bias_constraint bias_initializer bias_regularizer data_format dilation_rate filters kernel "
 " kernel_constraint kernel_initializer kernel_regularizer kernel_size output_padding padding rank strides "
 " use_bias "},
{"keras.layers.Conv3D", "keras.layers.Layer",
 " _kernel bias bias_constraint bias_initializer bias_regularizer convolution_op data_format dilation_rate "
 " enable_lora filters groups kernel kernel_constraint kernel_initializer kernel_regularizer kernel_size "
 " lora_alpha lora_enabled lora_kernel_a lora_kernel_b lora_rank padding rank strides use_bias "},
{"keras.layers.Conv3DTranspose", "keras.layers.Layer",
 " bias bias_constraint bias_initializer bias_regularizer data_format dilation_rate filters kernel "
 " kernel_constraint kernel_initializer kernel_regularizer kernel_size output_padding padding rank strides "
 " use_bias "},
{"keras.layers.ConvLSTM1D", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell data_format dilation_rate dropout filters "
 " get_initial_state go_backwards inner_loop kernel_constraint kernel_initializer kernel_regularizer "
 " kernel_size padding recurrent_activation recurrent_constraint recurrent_dropout recurrent_initializer "
 " recurrent_regularizer reset_state reset_states return_sequences return_state single_state state_size "
 " stateful states strides unit_forget_bias unroll use_bias zero_output_for_mask "},
{"keras.layers.ConvLSTM2D", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell data_format dilation_rate dropout filters "
 " get_initial_state go_backwards inner_loop kernel_constraint kernel_initializer kernel_regularizer "
 " kernel_size padding recurrent_activation recurrent_constraint recurrent_dropout recurrent_initializer "
 " recurrent_regularizer reset_state reset_states return_sequences return_state single_state state_size "
 " stateful states strides unit_forget_bias unroll use_bias zero_output_for_mask "},
{"keras.layers.ConvLSTM3D", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell data_format dilation_rate dropout filters "
 " get_initial_state go_backwards inner_loop kernel_constraint kernel_initializer kernel_regularizer "
 " kernel_size padding recurrent_activation recurrent_constraint recurrent_dropout recurrent_initializer "
 " recurrent_regularizer reset_state reset_states return_sequences return_state single_state state_size "
 " stateful states strides unit_forget_bias unroll use_bias zero_output_for_mask "},
{"keras.layers.Cropping1D", "keras.layers.Layer", " cropping "},
{"keras.layers.Cropping2D", "keras.layers.Layer", " cropping data_format "},
{"keras.layers.Cropping3D", "keras.layers.Layer", " cropping data_format "},
{"keras.layers.Dense", "keras.layers.Layer",
 " _awq_build _float8_build _get_kernel_with_merged_lora _gptq_build _int4_block_size _int4_build "
 " _int8_build _is_quantized _kernel _orig_input_dim _orig_output_dim awq_scales bias bias_constraint "
 " bias_initializer bias_regularizer enable_lora g_idx inputs_amax_history inputs_quantizer inputs_scale "
 " is_awq_calibrated is_gptq_calibrated kernel kernel_amax_history kernel_constraint kernel_initializer "
 " kernel_regularizer kernel_scale kernel_shape kernel_zero lora_alpha lora_enabled lora_kernel_a "
 " lora_kernel_b lora_rank outputs_grad_amax_history outputs_grad_scale quantization_config "
 " quantized_kernel units use_bias variable_serialization_spec "},
{"keras.layers.Dot", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required axes "
 " normalize "},
{"keras.layers.Dropout", "keras.layers.Layer",
 " _validate_noise_shape noise_shape rate seed seed_generator "},
{"keras.layers.ELU", "keras.layers.Layer", " alpha "},
{"keras.layers.EinsumDense", "keras.layers.Layer",
 " _adjust_scale_for_dequant _adjust_scale_for_quant _awq_build _custom_gradient_equation _float8_build "
 " _get_kernel_scale_shape _get_kernel_with_merged_lora _gptq_build _input_expand_axes _input_reduced_axes "
 " _input_squeeze_axes _input_transpose_axes _int4_block_size _int4_build _int4_rows "
 " _int4_unpacked_column_size _int8_build _is_quantized _kernel _kernel_expand_axes _kernel_reduced_axes "
 " _kernel_reverse_transpose_axes _kernel_squeeze_axes _kernel_transpose_axes _set_quantization_info "
 " _update_kernel_initializer awq_scales awq_unpacked_column_size bias bias_axes bias_constraint "
 " bias_initializer bias_regularizer enable_lora equation g_idx gptq_unpacked_column_size "
 " inputs_amax_history inputs_quantizer inputs_scale is_awq_calibrated is_gptq_calibrated kernel "
 " kernel_amax_history kernel_constraint kernel_initializer kernel_regularizer kernel_scale kernel_zero "
 " lora_alpha lora_enabled lora_kernel_a lora_kernel_b lora_rank original_kernel_shape "
 " outputs_grad_amax_history outputs_grad_scale partial_output_shape quantization_axis quantization_config "
 " quantized_kernel variable_serialization_spec "},
{"keras.layers.Embedding", "keras.layers.Layer",
 " _embeddings _get_embeddings_with_merged_lora _int4_block_size _int4_build _int8_build _is_quantized "
 " _orig_output_dim embeddings embeddings_constraint embeddings_initializer embeddings_regularizer "
 " embeddings_scale embeddings_zero enable_lora g_idx input_dim lora_alpha lora_embeddings_a "
 " lora_embeddings_b lora_enabled lora_rank mask_zero output_dim quantization_config "
 " variable_serialization_spec "},
{"keras.layers.Flatten", "keras.layers.Layer", " _channels_first data_format "},
{"keras.layers.GRU", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell dropout get_initial_state go_backwards inner_loop "
 " kernel_constraint kernel_initializer kernel_regularizer recurrent_activation recurrent_constraint "
 " recurrent_dropout recurrent_initializer recurrent_regularizer reset_after reset_state reset_states "
 " return_sequences return_state single_state state_size stateful states units unroll use_bias use_cudnn "
 " zero_output_for_mask "},
{"keras.layers.GRUCell", "keras.layers.Layer",
 " _create_dropout_mask _dropout_mask _recurrent_dropout_mask bias bias_constraint bias_initializer "
 " bias_regularizer dropout dropout_mask_count get_dropout_mask get_initial_state "
 " get_recurrent_dropout_mask implementation kernel kernel_constraint kernel_initializer kernel_regularizer "
 " output_size recurrent_activation recurrent_constraint recurrent_dropout recurrent_initializer "
 " recurrent_kernel recurrent_regularizer reset_after reset_dropout_mask reset_recurrent_dropout_mask seed "
 " seed_generator state_size units use_bias "},
{"keras.layers.GaussianDropout", "keras.layers.Layer", " rate seed seed_generator "},
{"keras.layers.GaussianNoise", "keras.layers.Layer", " seed seed_generator stddev "},
{"keras.layers.GroupNormalization", "keras.layers.Layer",
 " _apply_normalization _create_broadcast_shape _reshape_into_groups axis beta beta_constraint "
 " beta_initializer beta_regularizer center epsilon gamma gamma_constraint gamma_initializer "
 " gamma_regularizer groups scale "},
{"keras.layers.Identity", "keras.layers.Layer", "  "},
{"keras.layers.InputLayer", "keras.layers.Layer",
 " _batch_shape _dtype _input_tensor batch_shape optional ragged sparse "},
{"keras.layers.LSTM", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell dropout get_initial_state go_backwards inner_loop "
 " kernel_constraint kernel_initializer kernel_regularizer recurrent_activation recurrent_constraint "
 " recurrent_dropout recurrent_initializer recurrent_regularizer reset_state reset_states return_sequences "
 " return_state single_state state_size stateful states unit_forget_bias units unroll use_bias use_cudnn "
 " zero_output_for_mask "},
{"keras.layers.LSTMCell", "keras.layers.Layer",
 " _compute_carry_and_output _compute_carry_and_output_fused _create_dropout_mask _dropout_mask "
 " _recurrent_dropout_mask bias bias_constraint bias_initializer bias_regularizer dropout "
 " dropout_mask_count get_dropout_mask get_initial_state get_recurrent_dropout_mask implementation kernel "
 " kernel_constraint kernel_initializer kernel_regularizer output_size recurrent_activation "
 " recurrent_constraint recurrent_dropout recurrent_initializer recurrent_kernel recurrent_regularizer "
 " reset_dropout_mask reset_recurrent_dropout_mask seed seed_generator state_size unit_forget_bias units "
 " use_bias "},
{"keras.layers.Lambda", "keras.layers.Layer",
 " _already_warned _fn_expects_mask_arg _fn_expects_training_arg _output_shape "
 " _raise_for_lambda_deserialization _serialize_function_to_config arguments function mask "},
{"keras.layers.LayerNormalization", "keras.layers.Layer",
 " axis beta beta_constraint beta_initializer beta_regularizer center epsilon gamma gamma_constraint "
 " gamma_initializer gamma_regularizer rms_scaling scale "},
{"keras.layers.LeakyReLU", "keras.layers.Layer", " negative_slope "},
{"keras.layers.Masking", "keras.layers.Layer", " mask_value "},
{"keras.layers.Maximum", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.Minimum", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.MultiHeadAttention", "keras.layers.Layer",
 " _activity_regularizer _attention_axes _bias_constraint _bias_initializer _bias_regularizer "
 " _build_attention _combine_equation _compute_attention _compute_attention_mask _compute_causal_mask "
 " _compute_sliding_window_mask _dot_product_equation _dropout _dropout_layer _flash_attention _gate_dense "
 " _get_common_kwargs_for_sublayer _inverse_sqrt_key_dim _kernel_constraint _kernel_initializer "
 " _kernel_regularizer _key_dense _key_dim _make_output_dense _masked_softmax _num_heads _output_dense "
 " _output_shape _query_dense _sliding_window _softmax _use_bias _use_gate _value_dense _value_dim "
 " attention_axes dropout key_dense key_dim num_heads output_dense query_dense seed use_bias value_dense "
 " value_dim "},
{"keras.layers.Multiply", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.Normalization", "keras.layers.Layer",
 " _backend_generators _broadcast_shape _build_input_shape _get_seed_generator _keep_axis "
 " _mean_and_var_shape _reduce_axis _reduce_axis_mask adapt adapt_mean adapt_variance axis backend "
 " convert_weight count finalize_state input_mean input_variance invert mean variance "},
{"keras.layers.PReLU", "keras.layers.Layer",
 " alpha alpha_constraint alpha_initializer alpha_regularizer shared_axes "},
{"keras.layers.Permute", "keras.layers.Layer", " dims "},
{"keras.layers.RMSNormalization", "keras.layers.Layer", " axis epsilon scale "},
{"keras.layers.RNN", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks cell "
 " get_initial_state go_backwards inner_loop reset_state reset_states return_sequences return_state "
 " single_state state_size stateful states unroll zero_output_for_mask "},
{"keras.layers.RandomBrightness", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _VALUE_RANGE_VALIDATION_ERROR _backend_generators _compute_affine_matrix "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _set_value_range _transform_images _transform_value_range _unwrap_value_range backend "
 " bounding_box_format convert_weight data_format factor generator get_random_transformation seed "
 " transform_bounding_boxes transform_images transform_labels transform_segmentation_masks "
 " transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask value_range "},
{"keras.layers.RandomContrast", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _adjust_contrast _backend_generators _compute_affine_matrix "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _transform_images _transform_value_range _unwrap_value_range backend bounding_box_format "
 " convert_weight data_format factor generator get_random_transformation seed transform_bounding_boxes "
 " transform_images transform_labels transform_segmentation_masks transform_single_bounding_box "
 " transform_single_image transform_single_label transform_single_segmentation_mask value_range "},
{"keras.layers.RandomCrop", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _backend_generators _compute_affine_matrix "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _transform_images _transform_value_range _unwrap_value_range backend bounding_box_format "
 " convert_weight data_format factor generator get_random_transformation height height_axis seed "
 " transform_bounding_boxes transform_images transform_labels transform_segmentation_masks "
 " transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask width width_axis "},
{"keras.layers.RandomFlip", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _backend_generators _compute_affine_matrix _flip_inputs "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _transform_images _transform_value_range _unwrap_value_range backend bounding_box_format "
 " convert_weight data_format factor generator get_random_transformation mode seed transform_bounding_boxes "
 " transform_images transform_labels transform_segmentation_masks transform_single_bounding_box "
 " transform_single_image transform_single_label transform_single_segmentation_mask "},
{"keras.layers.RandomRotation", "keras.layers.Layer",
 " _FACTOR_BOUNDS _SUPPORTED_FILL_MODE _SUPPORTED_INTERPOLATION _USE_BASE_FACTOR _backend_generators "
 " _compute_affine_matrix _format_single_input_bounding_box _format_single_output_bounding_box "
 " _get_seed_generator _is_batched _set_factor _transform_images _transform_value_range _unwrap_value_range "
 " backend bounding_box_format convert_weight data_format factor fill_mode fill_value generator "
 " get_random_transformation interpolation seed transform_bounding_boxes transform_images transform_labels "
 " transform_segmentation_masks transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask "},
{"keras.layers.RandomTranslation", "keras.layers.Layer",
 " _FACTOR_BOUNDS _FACTOR_VALIDATION_ERROR _SUPPORTED_FILL_MODE _SUPPORTED_INTERPOLATION _USE_BASE_FACTOR "
 " _backend_generators _check_factor_range _compute_affine_matrix _format_single_input_bounding_box "
 " _format_single_output_bounding_box _get_seed_generator _get_translation_matrix _is_batched _set_factor "
 " _transform_images _transform_value_range _translate_inputs _unwrap_value_range backend "
 " bounding_box_format convert_weight data_format factor fill_mode fill_value generator "
 " get_random_transformation get_shifted_bbox get_transformed_x_y height_factor height_lower height_upper "
 " interpolation seed transform_bounding_boxes transform_images transform_labels "
 " transform_segmentation_masks transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask width_factor width_lower width_upper "},
{"keras.layers.RandomZoom", "keras.layers.Layer",
 " _FACTOR_BOUNDS _FACTOR_VALIDATION_ERROR _SUPPORTED_FILL_MODE _SUPPORTED_INTERPOLATION _USE_BASE_FACTOR "
 " _backend_generators _check_factor_range _compute_affine_matrix _format_single_input_bounding_box "
 " _format_single_output_bounding_box _get_seed_generator _get_zoom_matrix _is_batched _set_factor "
 " _transform_images _transform_value_range _unwrap_value_range _zoom_inputs backend bounding_box_format "
 " convert_weight data_format factor fill_mode fill_value generator get_clipped_bbox "
 " get_random_transformation get_transformed_x_y height_factor height_lower height_upper interpolation seed "
 " transform_bounding_boxes transform_images transform_labels transform_segmentation_masks "
 " transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask width_factor width_lower width_upper "},
{"keras.layers.ReLU", "keras.layers.Layer", " max_value negative_slope threshold "},
{"keras.layers.RepeatVector", "keras.layers.Layer", " n "},
{"keras.layers.Rescaling", "keras.layers.Layer",
 " _backend_generators _get_seed_generator backend convert_weight offset scale "},
{"keras.layers.Reshape", "keras.layers.Layer", " target_shape "},
{"keras.layers.Resizing", "keras.layers.Layer",
 " _FACTOR_BOUNDS _USE_BASE_FACTOR _backend_generators _compute_affine_matrix "
 " _format_single_input_bounding_box _format_single_output_bounding_box _get_seed_generator _is_batched "
 " _set_factor _transform_boxes_crop_to_aspect_ratio _transform_boxes_pad_to_aspect_ratio "
 " _transform_boxes_stretch _transform_images _transform_value_range _transform_xyxy _unwrap_value_range "
 " antialias backend bounding_box_format convert_weight crop_to_aspect_ratio data_format factor fill_mode "
 " fill_value get_random_transformation height height_axis interpolation pad_to_aspect_ratio "
 " transform_bounding_boxes transform_images transform_labels transform_segmentation_masks "
 " transform_single_bounding_box transform_single_image transform_single_label "
 " transform_single_segmentation_mask width width_axis "},
{"keras.layers.SimpleRNN", "keras.layers.Layer",
 " _create_state_variables _expected_batch_size _maybe_config_dropout_masks _maybe_reset_dropout_masks "
 " bias_constraint bias_initializer bias_regularizer cell dropout get_initial_state go_backwards inner_loop "
 " kernel_constraint kernel_initializer kernel_regularizer recurrent_constraint recurrent_dropout "
 " recurrent_initializer recurrent_regularizer reset_state reset_states return_sequences return_state "
 " single_state state_size stateful states units unroll use_bias zero_output_for_mask "},
{"keras.layers.SimpleRNNCell", "keras.layers.Layer",
 " _create_dropout_mask _dropout_mask _recurrent_dropout_mask bias bias_constraint bias_initializer "
 " bias_regularizer dropout get_dropout_mask get_initial_state get_recurrent_dropout_mask kernel "
 " kernel_constraint kernel_initializer kernel_regularizer output_size recurrent_constraint "
 " recurrent_dropout recurrent_initializer recurrent_kernel recurrent_regularizer reset_dropout_mask "
 " reset_recurrent_dropout_mask seed seed_generator state_size units use_bias "},
{"keras.layers.Softmax", "keras.layers.Layer", " axis "},
{"keras.layers.SpatialDropout1D", "keras.layers.Layer",
 " _get_noise_shape _validate_noise_shape noise_shape rate seed seed_generator "},
{"keras.layers.SpatialDropout2D", "keras.layers.Layer",
 " _get_noise_shape _validate_noise_shape data_format noise_shape rate seed seed_generator "},
{"keras.layers.SpatialDropout3D", "keras.layers.Layer",
 " _get_noise_shape _validate_noise_shape data_format noise_shape rate seed seed_generator "},
{"keras.layers.SpectralNormalization", "keras.layers.Layer",
 " kernel kernel_shape layer normalized_weights power_iterations vector_u "},
{"keras.layers.Subtract", "keras.layers.Layer",
 " _apply_merge_op_and_or_mask _compute_elemwise_op_output_shape _merge_function _reshape_required "},
{"keras.layers.TimeDistributed", "keras.layers.Layer", " _get_child_input_shape layer "},
{"keras.layers.UnitNormalization", "keras.layers.Layer", " axis "},
{"keras.layers.UpSampling1D", "keras.layers.Layer", " size "},
{"keras.layers.UpSampling2D", "keras.layers.Layer", " _resize_images data_format interpolation size "},
{"keras.layers.UpSampling3D", "keras.layers.Layer", " _resize_volumes data_format size "},
{"keras.layers.Wrapper", "keras.layers.Layer", " layer "},
{"keras.layers.ZeroPadding1D", "keras.layers.Layer", " data_format padding "},
{"keras.layers.ZeroPadding2D", "keras.layers.Layer", " data_format padding "},
{"keras.layers.ZeroPadding3D", "keras.layers.Layer", " data_format padding "},
{"keras.losses.Loss", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id _dtype _dtype_policy "
 " _obj_type _unpickle_model call dtype from_config get_config name reduction "},
{"keras.metrics.Metric", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id _check_super_called "
 " _dtype _dtype_policy _metrics _obj_type _tracker _unpickle_model _variables add_variable add_weight "
 " dtype from_config get_config name reset_state result stateless_reset_state stateless_result "
 " stateless_update_state update_state variables "},
{"keras.callbacks.Callback", "object",
 " __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id _model model on_batch_begin "
 " on_batch_end on_epoch_begin on_epoch_end on_predict_batch_begin on_predict_batch_end on_predict_begin "
 " on_predict_end on_test_batch_begin on_test_batch_end on_test_begin on_test_end on_train_batch_begin "
 " on_train_batch_end on_train_begin on_train_end params set_model set_params "},
{"keras.optimizers.Optimizer", "object",
 " __dict__ __module__ __weakref__ _accumulated_gradients _add_trackable_child "
 " _add_variable_with_custom_getter _all_reduce_sum_gradients _api_export_path _api_export_symbol_id "
 " _apply_weight_decay _backend_apply_gradients _backend_increment_gradient_accumulators "
 " _backend_reset_gradient_accumulators _backend_update_step _check_super_called _check_variables_are_known "
 " _checkpoint_adapter _checkpoint_dependencies _clip_by_norm _clip_gradients _copy_trackable_to_cpu "
 " _deferred_dependencies _delete_tracking _deserialization_dependencies _deserialize_from_proto "
 " _distributed_tf_update_step _distribution_strategy _exclude_from_weight_decay "
 " _exclude_from_weight_decay_cache _exclude_from_weight_decay_pattern _export_to_saved_model_graph "
 " _filter_empty_gradients _gather_saveables_for_checkpoint _get_current_learning_rate _get_variable_index "
 " _handle_deferred_dependencies _iterations _learning_rate _lock _lookup_dependency "
 " _maybe_initialize_trackable _model_variables_moving_average _name_based_attribute_restore "
 " _name_based_restores _no_dependency _obj_type _object_identifier "
 " _overwrite_model_variables_with_average_value _overwrite_variable_with_gradient "
 " _overwrite_variables_directly_with_gradients _preload_simple_restoration _restore_from_tensors "
 " _self_name_based_restores _self_saveable_object_factories _self_setattr_tracking "
 " _self_unconditional_checkpoint_dependencies _self_unconditional_deferred_dependencies "
 " _self_unconditional_dependency_names _self_update_uid _serialize_to_proto _serialize_to_tensors "
 " _setattr_tracking _tf_api_names _tf_api_names_v1 _track_trackable _track_variable _trackable_children "
 " _tracker _trainable_variables _trainable_variables_indices _unconditional_checkpoint_dependencies "
 " _unconditional_dependency_names _unpickle_model _untrack_variable _update_model_variables_moving_average "
 " _update_uid _use_weight_decay _var_key _variables add_optimizer_variables add_variable "
 " add_variable_from_reference apply apply_gradients assign assign_add assign_sub build built clipnorm "
 " clipvalue ema_momentum ema_overwrite_frequency exclude_from_weight_decay finalize_variable_values "
 " from_config get_config global_clipnorm gradient_accumulation_steps iterations learning_rate "
 " load_own_variables loss_scale_factor name save_own_variables scale_loss set_weights stateless_apply "
 " update_step use_ema variables weight_decay "},
{"keras.optimizers.schedules.LearningRateSchedule", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id from_config get_config "},
{"keras.initializers.Initializer", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id clone from_config "
 " get_config "},
{"keras.regularizers.Regularizer", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id from_config get_config "},
{"keras.constraints.Constraint", "object",
 " __call__ __dict__ __module__ __weakref__ _api_export_path _api_export_symbol_id from_config get_config "},
{"keras.utils.PyDataset", "object",
 " __dict__ __getitem__ __iter__ __module__ __weakref__ _api_export_path _api_export_symbol_id "
 " _max_queue_size _use_multiprocessing _warn_if_super_not_called _workers max_queue_size num_batches "
 " on_epoch_begin on_epoch_end use_multiprocessing workers "},
{"keras.optimizers.Adadelta", "keras.optimizers.Optimizer",
 " _accumulated_delta_vars _accumulated_grads epsilon rho "},
{"keras.optimizers.Adagrad", "keras.optimizers.Optimizer",
 " _accumulators epsilon initial_accumulator_value "},
{"keras.optimizers.Adam", "keras.optimizers.Optimizer",
 " _momentums _velocities _velocity_hats amsgrad beta_1 beta_2 epsilon "},
{"keras.optimizers.AdamW", "keras.optimizers.Optimizer",
 " _momentums _velocities _velocity_hats amsgrad beta_1 beta_2 epsilon "},
{"keras.optimizers.Adamax", "keras.optimizers.Optimizer", " _m _u beta_1 beta_2 epsilon "},
{"keras.optimizers.Lamb", "keras.optimizers.Optimizer", " _momentums _velocities beta_1 beta_2 epsilon "},
{"keras.optimizers.Lion", "keras.optimizers.Optimizer", " _momentums beta_1 beta_2 "},
{"keras.optimizers.Nadam", "keras.optimizers.Optimizer",
 " _momentums _u_product _velocities beta_1 beta_2 epsilon "},
{"keras.optimizers.RMSprop", "keras.optimizers.Optimizer",
 " _average_gradients _momentums _velocities centered epsilon momentum rho "},
{"keras.optimizers.SGD", "keras.optimizers.Optimizer", " momentum momentums nesterov "},
{"BaseException", "object",
 " __cause__ __context__ __dict__ __module__ __setstate__ __suppress_context__ __traceback__ __weakref__ "
 " _error_code _experimental_payloads _message _node_def _op _tf_api_names _tf_api_names_v1 "
 " _tf_deprecated_api_names add_note args characters_written code errno error_code experimental_payloads "
 " filename filename2 message msg name node_def obj op path strerror value with_traceback "},
{"builtins", "",
 " ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup BlockingIOError "
 " BrokenPipeError BufferError BytesWarning ChildProcessError ConnectionAbortedError ConnectionError "
 " ConnectionRefusedError ConnectionResetError DeprecationWarning EOFError Ellipsis EncodingWarning "
 " EnvironmentError Exception ExceptionGroup False FileExistsError FileNotFoundError FloatingPointError "
 " FutureWarning GeneratorExit IOError ImportError ImportWarning IndentationError IndexError "
 " InterruptedError IsADirectoryError KeyError KeyboardInterrupt LookupError MemoryError "
 " ModuleNotFoundError NameError None NotADirectoryError NotImplemented NotImplementedError OSError "
 " OverflowError PendingDeprecationWarning PermissionError ProcessLookupError RecursionError ReferenceError "
 " ResourceWarning RuntimeError RuntimeWarning StopAsyncIteration StopIteration SyntaxError SyntaxWarning "
 " SystemError SystemExit TabError TimeoutError True TypeError UnboundLocalError UnicodeDecodeError "
 " UnicodeEncodeError UnicodeError UnicodeTranslateError UnicodeWarning UserWarning ValueError Warning "
 " ZeroDivisionError __build_class__ __builtins__ __debug__ __doc__ __file__ __import__ __loader__ __name__ "
 " __package__ __spec__ abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr "
 " classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec exit filter "
 " float format frozenset getattr globals hasattr hash help hex id input int isinstance issubclass iter len "
 " license list locals map max memoryview min next object oct open ord pow print property quit range repr "
 " reversed round set setattr slice sorted staticmethod str sum super tuple type vars zip "},
