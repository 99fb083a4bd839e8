// The native halves of the cases in beside_c.rs.
#define _GNU_SOURCE
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
enum { FLUSH_TO_ZERO = 0x8040, ROUND_UP = 0x4000 };
static unsigned mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_mode(unsigned bits) { __builtin_ia32_ldmxcsr(bits); }
#else
enum { FLUSH_TO_ZERO = 1 << 24, ROUND_UP = 1 << 22 };
static unsigned mode(void) { return __builtin_aarch64_get_fpcr(); }
static void set_mode(unsigned bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

// What -ffast-math adds to a library.
__attribute__((constructor)) static void on_load(void) { set_mode(mode() | FLUSH_TO_ZERO); }

JNIEXPORT void JNICALL Java_BesideC_roundUp(JNIEnv *env, jclass self) { set_mode(mode() | ROUND_UP | FLUSH_TO_ZERO); }

JNIEXPORT jboolean JNICALL Java_BesideC_roundsUp(JNIEnv *env, jclass self) { return (mode() & ROUND_UP) != 0; }

JNIEXPORT jdouble JNICALL Java_BesideC_callBack(JNIEnv *env, jclass self) {
    return (*env)->CallStaticDoubleMethod(env, self, (*env)->GetStaticMethodID(env, self, "third", "()D"));
}

static void on_fault(int signal) { _exit(write(1, "the library's handler\n", 22) < 0); }

JNIEXPORT void JNICALL Java_BesideC_installHandler(JNIEnv *env, jclass self) {
    struct sigaction action = {.sa_handler = on_fault};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
}

JNIEXPORT void JNICALL Java_BesideC_fault(JNIEnv *env, jclass self) { *(volatile int *)NULL = 0; }

static JavaVM *vm;
static pthread_t worker;
static volatile int is_attached, is_torn_down;

static void *work(void *unused) {
    void *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, &env, NULL);
    is_attached = 1;
    while (!is_torn_down) usleep(1000);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static void tear_down(void) {
    void *env;
    is_torn_down = 1;
    pthread_join(worker, NULL);
    usleep(200000);
    printf("torn down; attaching gives %d\n", (*vm)->AttachCurrentThread(vm, &env, NULL));
}

JNIEXPORT void JNICALL Java_BesideC_atExit(JNIEnv *env, jclass self) {
    (*env)->GetJavaVM(env, &vm);
    pthread_create(&worker, NULL, work, NULL);
    while (!is_attached) usleep(1000);
    atexit(tear_down);
}

JNIEXPORT jboolean JNICALL Java_BesideC_isTornDown(JNIEnv *env, jclass self) { return is_torn_down; }

JNIEXPORT void JNICALL Java_BesideC_makeGlobals(JNIEnv *env, jclass self, jint count) {
    while (count-- > 0) (*env)->NewGlobalRef(env, self), (*env)->NewWeakGlobalRef(env, self);
}

JNIEXPORT jboolean JNICALL Java_BesideC_isOnOwnStack(JNIEnv *env, jclass self) {
    pthread_attr_t attributes;
    void *low;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);
    return (size_t)((char *)&size - (char *)low) < size;
}

JNIEXPORT jint JNICALL Java_BesideC_recurse(JNIEnv *env, jclass self, jint kilobytes) {
    volatile char room[1000];
    room[0] = 1;
    return kilobytes == 0 ? 0 : Java_BesideC_recurse(env, self, kilobytes - 1) + room[0];
}

static void *use_env(void *env) {
    (**(JNIEnv *)env).GetVersion(env);
    return NULL;
}

JNIEXPORT void JNICALL Java_BesideC_misuse(JNIEnv *env, jclass self, jstring name, jobject object, jintArray array) {
    const char *how = (*env)->GetStringUTFChars(env, name, NULL);
    jfieldID number = (*env)->GetStaticFieldID(env, self, "number", "I");
    jfieldID reference = (*env)->GetFieldID(env, self, "reference", "Ljava/lang/Object;");
    jmethodID third = (*env)->GetStaticMethodID(env, self, "third", "()D");
    jobject global = (*env)->NewGlobalRef(env, object);
#define CASE(text) if (!strcmp(how, text))
    CASE("pending") (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/Error"), ""), (*env)->GetVersion(env);
    CASE("unchecked") (*env)->CallStaticDoubleMethod(env, self, third), (*env)->GetVersion(env);
    CASE("descriptor") (*env)->FindClass(env, "Ljava/lang/String;");
    CASE("deleted") (*env)->DeleteGlobalRef(env, global), (*env)->GetObjectClass(env, global);
    CASE("wrong-delete") (*env)->DeleteLocalRef(env, global);
    CASE("null-class") (*env)->GetMethodID(env, NULL, "third", "()D");
    CASE("not-a-class") (*env)->GetMethodID(env, object, "third", "()D");
    CASE("not-a-string") (*env)->GetStringLength(env, object);
    CASE("not-an-array") (*env)->GetArrayLength(env, object);
    CASE("element-type") (*env)->GetLongArrayElements(env, array, NULL);
    CASE("not-throwable") (*env)->ThrowNew(env, self, "");
    CASE("field-type") (*env)->GetIntField(env, object, reference);
    CASE("static-field") (*env)->GetIntField(env, object, number);
    CASE("null-object") (*env)->GetObjectField(env, NULL, reference);
    CASE("wrong-class") (*env)->CallStaticDoubleMethod(env, (*env)->GetObjectClass(env, name), third);
    CASE("other-thread") pthread_create(&worker, NULL, use_env, env), pthread_join(worker, NULL);
    CASE("overrun") {
        jint *elements = (*env)->GetIntArrayElements(env, array, NULL);
        elements[4] = 1;
        (*env)->ReleaseIntArrayElements(env, array, elements, 0);
    }
    CASE("critical") {
        void *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
        (*env)->GetVersion(env);
        (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
    }
    CASE("capacity") printf("capacity %d\n", (*env)->EnsureLocalCapacity(env, 100));
}
