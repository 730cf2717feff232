;; A shared library that replaces `object.__hash__`, which is the address, before the interpreter starts.
;; Any edit moves addresses, and with them the collisions in a set of objects: its fuel, and its order.
;; Here an object is numbered when it is first hashed, in a series that only objects of its class share.
(module
  (@dylink.0 (mem-info (memory 0x101000 2) (table 1 0)) (needed "libpython3.14.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__indirect_function_table" (table 1 funcref))
  ;; 1 MiB of entries, each an address and its number, and after those 1,024 counters.
  (import "env" "__memory_base" (global $numbers i32))
  (import "env" "__table_base" (global $slot i32))
  (import "GOT.mem" "PyBaseObject_Type" (global $object_type (mut i32)))
  (elem (global.get $slot) func $hash)

  ;; FNV-1a of the name of its class, or of its own if it is a class.
  (func $series (param $object i32) (result i32)
    (local $class i32) (local $at i32) (local $letter i32) (local $series i32)
    (local.set $class (i32.load offset=4 (local.get $object))) ;; ob_type
    (if (i32.lt_s (i32.load offset=84 (local.get $class)) (i32.const 0)) ;; Py_TPFLAGS_TYPE_SUBCLASS
      (then (local.set $class (local.get $object))))
    (local.set $at (i32.load offset=12 (local.get $class))) ;; tp_name
    (local.set $series (i32.const 0x811c9dc5))
    (loop $letters
      (local.set $letter (i32.load8_u (local.get $at)))
      (local.set $series (i32.mul (i32.xor (local.get $series) (local.get $letter)) (i32.const 0x01000193)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if $letters (local.get $letter)))
    (local.get $series))

  ;; Never -1, which would mean an error.
  (func $next_number (param $object i32) (result i32)
    (local $series i32) (local $counter i32) (local $count i32)
    (local.set $series (call $series (local.get $object)))
    (local.set $counter (i32.add (global.get $numbers) (i32.and (i32.shr_u (local.get $series) (i32.const 16)) (i32.const 0xffc))))
    (local.set $count (i32.add (i32.load offset=0x100000 (local.get $counter)) (i32.const 1)))
    (i32.store offset=0x100000 (local.get $counter) (local.get $count))
    (i32.and (i32.add (local.get $series) (local.get $count)) (i32.const 0x7fffffff)))

  ;; An entry is never removed, so an object that finds no room keeps finding none, and goes by its address.
  (func $hash (param $object i32) (result i32)
    (local $offset i32) (local $entry i32) (local $tries i32)
    (local.set $offset (i32.shr_u (local.get $object) (i32.const 1)))
    (loop $probe
      (local.set $entry (i32.add (global.get $numbers) (i32.and (local.get $offset) (i32.const 0xffff8))))
      (if (i32.eqz (i32.load (local.get $entry)))
        (then
          (i32.store (local.get $entry) (local.get $object))
          (i32.store offset=4 (local.get $entry) (call $next_number (local.get $object)))))
      (if (i32.eq (i32.load (local.get $entry)) (local.get $object))
        (then (return (i32.load offset=4 (local.get $entry)))))
      (local.set $offset (i32.add (local.get $offset) (i32.const 0x61c88)))
      (br_if $probe (i32.lt_u (local.tee $tries (i32.add (local.get $tries) (i32.const 1))) (i32.const 4))))
    (i32.shr_u (local.get $object) (i32.const 4)))

  (func (export "__wasm_call_ctors")
    (i32.store offset=60 (global.get $object_type) (global.get $slot)))) ;; tp_hash
