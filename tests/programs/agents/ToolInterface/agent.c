#include <jvmti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define T(name, ...) (*tool)->name(tool, __VA_ARGS__)
#define NATIVE(type, name) JNIEXPORT type JNICALL Java_ToolInterface_##name

static jvmtiEnv *tool;
static atomic_int freed;
static char seen[256];

static void JNICALL on_free(jvmtiEnv *env, jlong tag) { freed += tag; }

static void note_thread(jthread thread, const char *what) {
    jvmtiThreadInfo info;
    if (T(GetThreadInfo, thread, &info) == JVMTI_ERROR_NONE && strcmp(info.name, "worker") == 0) strcat(seen, what);
}

static void JNICALL on_start(jvmtiEnv *env, JNIEnv *jni, jthread thread) { note_thread(thread, " start"); }

static void JNICALL on_end(jvmtiEnv *env, JNIEnv *jni, jthread thread) { note_thread(thread, " end"); }

static void JNICALL on_prepare(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class) {
    char *signature;
    T(GetClassSignature, class, &signature, NULL);
    if (strstr(signature, "$Late")) note_thread(thread, signature);
    T(Deallocate, (unsigned char *) signature);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1, .can_generate_object_free_events = 1, .can_suspend = 1, .can_get_monitor_info = 1,
    };
    jvmtiEventCallbacks callbacks = {
        .ObjectFree = on_free, .ThreadStart = on_start, .ThreadEnd = on_end, .ClassPrepare = on_prepare,
    };
    jvmtiEvent events[] = {JVMTI_EVENT_OBJECT_FREE, JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_PREPARE};
    setvbuf(stdout, NULL, _IONBF, 0);
    (*vm)->GetEnv(vm, (void **) &tool, JVMTI_VERSION_11);
    printf("capabilities: %d\n", T(AddCapabilities, &wanted));
    T(SetEventCallbacks, &callbacks, sizeof callbacks);
    for (int i = 0; i < 4; i++) T(SetEventNotificationMode, JVMTI_ENABLE, events[i], NULL);
    return JNI_VERSION_1_8;
}

NATIVE(void, tag)(JNIEnv *jni, jclass class, jobject object, jlong tag) { T(SetTag, object, tag); }

NATIVE(jlong, tagOf)(JNIEnv *jni, jclass class, jobject object) {
    jlong tag;
    T(GetTag, object, &tag);
    return tag;
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
        jlong referrer_class_tag, jlong size, jlong *tag, jlong *referrer_tag, jint length, void *data) {
    if (kind != JVMTI_HEAP_REFERENCE_FIELD) return 0;
    if (*tag) printf("field %d of %ld is %ld\n", info->field.index, (long) *referrer_tag, (long) *tag);
    return JVMTI_VISIT_OBJECTS;
}

static jint JNICALL on_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong *tag,
        jvalue value, jvmtiPrimitiveType type, void *data) {
    if (*tag == 10) printf("primitive %d %c %ld\n", info->field.index, type, (long) value.j);
    return 0;
}

static jint JNICALL on_object(jlong class_tag, jlong size, jlong *tag, jint length, void *count) {
    ++*(int *) count;
    ++*tag;
    return 0;
}

NATIVE(void, walk)(JNIEnv *jni, jclass class, jobject start, jclass type) {
    jvmtiHeapCallbacks following = {.heap_reference_callback = on_reference};
    jvmtiHeapCallbacks iterating = {.heap_iteration_callback = on_object};
    jvmtiHeapCallbacks reading = {.primitive_field_callback = on_field};
    int count = 0;
    T(FollowReferences, 0, NULL, start, &following, NULL);
    T(IterateThroughHeap, 0, type, &reading, NULL);
    T(IterateThroughHeap, JVMTI_HEAP_FILTER_UNTAGGED, type, &iterating, &count);
    printf("%d instances\n", count);
}

NATIVE(jint, collect)(JNIEnv *jni, jclass class) {
    (*tool)->ForceGarbageCollection(tool);
    for (int waited = 0; freed < 52 && waited < 60000; waited++) usleep(1000);
    return freed;
}

NATIVE(jint, setSuspended)(JNIEnv *jni, jclass class, jthread thread, jboolean is_suspended) {
    return is_suspended ? T(SuspendThread, thread) : T(ResumeThread, thread);
}

NATIVE(void, inspect)(JNIEnv *jni, jclass class, jthread thread, jobject monitor) {
    jint state, count;
    jvmtiFrameInfo bottom;
    jvmtiMonitorUsage usage;
    char *name, *descriptor;
    T(GetThreadState, thread, &state);
    T(GetStackTrace, thread, -1, 1, &bottom, &count);
    T(GetMethodName, bottom.method, &name, &descriptor, NULL);
    T(GetObjectMonitorUsage, monitor, &usage);
    printf("state %x in %s%s, owns %d, %d times\n", state, name, descriptor, (*jni)->IsSameObject(jni, usage.owner, thread), usage.entry_count);
}

NATIVE(jstring, events)(JNIEnv *jni, jclass class) { return (*jni)->NewStringUTF(jni, seen); }

static void show(const char *call, jvmtiError error) {
    char *name;
    T(GetErrorName, error, &name);
    printf("%s: %s\n", call, name);
}

#define SHOW(name, ...) show(#name "(" #__VA_ARGS__ ")", T(name, __VA_ARGS__))

NATIVE(void, misuse)(JNIEnv *jni, jclass class, jobject plain) {
    jint number;
    jlong wide;
    char *text;
    jmethodID method;
    jrawMonitorID lock;
    jvmtiThreadGroupInfo group;
    jvmtiCapabilities late = {.can_generate_breakpoint_events = 1};
    jvmtiFrameInfo frame;
    SHOW(GetClassStatus, plain, &number);
    SHOW(GetClassStatus, NULL, &number);
    SHOW(GetClassStatus, class, NULL);
    SHOW(GetThreadState, plain, &number);
    SHOW(GetThreadGroupInfo, NULL, &group);
    SHOW(GetMethodModifiers, NULL, &number);
    SHOW(GetFieldModifiers, class, NULL, &number);
    SHOW(GetTag, NULL, &wide);
    SHOW(GetSourceFileName, class, &text);
    SHOW(GetFrameLocation, NULL, 1000, &method, &wide);
    SHOW(GetFrameLocation, NULL, -1, &method, &wide);
    SHOW(GetStackTrace, NULL, 1000, 1, &frame, &number);
    SHOW(AddCapabilities, &late);
    SHOW(SetEventNotificationMode, JVMTI_ENABLE, 20, NULL);
    SHOW(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL);
    SHOW(SetSystemProperty, "java.home", "elsewhere");
    SHOW(GetSystemProperty, "no such key", &text);
    SHOW(Allocate, -1, (unsigned char **) &text);
    SHOW(RawMonitorEnter, NULL);
    T(CreateRawMonitor, "lock", &lock);
    SHOW(RawMonitorExit, lock);
    SHOW(RawMonitorEnter, lock);
    SHOW(RawMonitorWait, lock, 1);
    SHOW(DestroyRawMonitor, lock);
    printf("DisposeEnvironment: %d\n", (*tool)->DisposeEnvironment(tool));
}
